version: "2"
run:
  build-tags: [chaos, bench, interop, manual]
  allow-parallel-runners: true
linters:
  enable: [depguard, errorlint, gochecknoinits, lll, misspell, nilerr, unconvert, usestdlibvars]
  settings:
    # Imports point one way: cmd, tui, redrive, inspect, internal. Tests may reach further.
    depguard:
      rules:
        parse-call-and-draw:
          files: ["${base-path}/cmd/**", "${base-path}/tui/**", "!$test"]
          deny:
            - pkg: github.com/bolthole-dev/bolthole/internal/broker
              desc: ask package inspect, or have package redrive make the change
            - pkg: github.com/rabbitmq/amqp091-go
              desc: ask package inspect, or have package redrive make the change
            - pkg: github.com/michaelklishin/rabbit-hole
              desc: ask package inspect, or have package redrive make the change
        tui:
          files: ["${base-path}/tui/**", "!$test"]
          deny:
            - pkg: github.com/bolthole-dev/bolthole/cmd
        redrive:
          files: ["${base-path}/redrive/**", "!$test"]
          deny:
            - pkg: github.com/bolthole-dev/bolthole/cmd
            - pkg: github.com/bolthole-dev/bolthole/tui
        inspect:
          files: ["${base-path}/inspect/**", "!$test"]
          deny:
            - pkg: github.com/bolthole-dev/bolthole/cmd
            - pkg: github.com/bolthole-dev/bolthole/tui
            - pkg: github.com/bolthole-dev/bolthole/redrive
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/bolthole-dev/bolthole/cmd
            - pkg: github.com/bolthole-dev/bolthole/tui
            - pkg: github.com/bolthole-dev/bolthole/redrive
            - pkg: github.com/bolthole-dev/bolthole/inspect
        config-is-a-leaf:
          files: ["${base-path}/config/**", "!$test"]
          deny:
            - pkg: github.com/bolthole-dev/bolthole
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
