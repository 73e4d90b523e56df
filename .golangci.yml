version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point one way: interfaces, then SQL, then the runtime, then the cores.
      rules:
        foundations:
          files: ["**/internal/column/**", "**/internal/types/**", "**/internal/decimal/**", "**/windowing/**", "**/messages/**"]
          list-mode: lax
          allow:
            - github.com/millrace-engine/millrace/internal/types
            - github.com/millrace-engine/millrace/internal/decimal
          deny:
            - { pkg: github.com/millrace-engine/millrace, desc: "the foundations import nothing above them" }
        cores:
          files: ["**/internal/expr/**", "**/internal/aggregate/**", "**/internal/state/**", "**/internal/operators/**", "**/windowing/**", "!$test"]
          deny:
            - { pkg: os, desc: "cores do no I/O" }
            - { pkg: net$, desc: "cores do no I/O" }
            - { pkg: github.com/millrace-engine/millrace/connectors, desc: "cores do no I/O" }
            - { pkg: github.com/millrace-engine/millrace/snapshot, desc: "cores do no I/O" }
            - { pkg: github.com/millrace-engine/millrace/internal/dataflow, desc: "the job graph is built from the cores" }
        below-the-runtime:
          files: ["**/internal/**", "**/connectors/**", "**/snapshot/**", "!**/internal/engine/**", "!**/internal/bridge/**", "!**/internal/query/**",
            "!**/internal/control/**", "!**/internal/monitor/**", "!**/internal/sqltest/**", "!$test"]
          deny:
            - { pkg: github.com/millrace-engine/millrace/actors, desc: "the runtime drives these packages" }
            - { pkg: github.com/millrace-engine/millrace/cli, desc: "the command line is the top" }
        below-sql:
          files: ["**/actors/**", "**/connectors/**", "**/snapshot/**", "**/internal/dataflow/**", "**/internal/operators/**", "**/internal/expr/**", "!$test"]
          deny:
            - { pkg: github.com/millrace-engine/millrace/internal/sql, desc: "SQL is one of several ways to build a job" }

formatters:
  enable:
    - gofmt
