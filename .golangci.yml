version: "2"
run:
  build-tags: [chaos, bench, manual]
  allow-parallel-runners: true
linters:
  enable: [errorlint, misspell, nilerr, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
