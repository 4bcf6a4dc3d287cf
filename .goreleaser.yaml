version: 2
project_name: bolthole

before:
  hooks:
    - env CGO_ENABLED=0 go run -trimpath -tags manual ./cmd/bolthole manual bin/manual

builds:
  - main: ./cmd/bolthole
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/bolthole-dev/bolthole/cmd.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    # One line: .ci/release narrows it to the machine that it runs on.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/*
      - { src: bin/manual/man/*, dst: man }
      - { src: bin/manual/completions/*, dst: completions }

nfpms:
  - formats: [deb, rpm, apk]
    description: See what is wrong with RabbitMQ, read dead letters safely and redrive them
    maintainer: The bolthole project
    license: MIT
    section: admin
    contents:
      - { src: bin/manual/man/*.1, dst: /usr/share/man/man1/ }
      - { src: bin/manual/completions/bolthole.bash, dst: /usr/share/bash-completion/completions/bolthole }
      - { src: bin/manual/completions/bolthole.fish, dst: /usr/share/fish/vendor_completions.d/bolthole.fish }
      - { src: bin/manual/completions/_bolthole, dst: /usr/share/zsh/vendor-completions/_bolthole, packager: deb }
      - { src: bin/manual/completions/_bolthole, dst: /usr/share/zsh/site-functions/_bolthole, packager: rpm }
      - { src: bin/manual/completions/_bolthole, dst: /usr/share/zsh/site-functions/_bolthole, packager: apk }
      - { src: LICENSE, dst: /usr/share/doc/bolthole/copyright }

checksum:
  name_template: checksums.txt

release:
  github: { owner: bolthole-dev, name: bolthole }
  draft: true
