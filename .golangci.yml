version: "2"
run:
  build-tags: [chaos, bench, interop, manual]
  allow-parallel-runners: true
linters:
  enable: [errorlint, gochecknoinits, lll, misspell, nilerr, unconvert, usestdlibvars]
  settings:
    lll:
      line-length: 120
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
    rules:
      # Patterns, addresses and recorded messages are easier to compare when they are whole.
      - linters: [lll]
        source: "`|://"
      - linters: [lll]
        path: frameworktest/|test/chaos/fault_test
formatters:
  enable: [gofmt]
