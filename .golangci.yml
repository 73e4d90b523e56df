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
      # Imports point one way: interfaces, SQL, the control plane, the runtime, the cores. docs/architecture.md has the
      # order of every package, and a test holds that.
      rules:
        foundations:
          files: ["**/internal/column/**", "**/internal/types/**", "**/internal/decimal/**", "**/windowing/**", "**/messages/**",
            "!**/example_test.go"]
          list-mode: lax
          allow:
            - github.com/millrace-engine/millrace/internal/types
            - github.com/millrace-engine/millrace/internal/decimal
          deny:
            - { pkg: github.com/millrace-engine/millrace, desc: "the foundations import nothing above them" }
        cores:
          files: ["**/internal/expr/**", "**/internal/aggregate/**", "**/internal/state/**", "**/internal/operators/**", "**/internal/pattern/**",
            "**/internal/order/**", "**/internal/govalue/**", "**/internal/text/**", "**/windowing/**", "!$test"]
          deny:
            - { pkg: os, desc: "cores do no I/O" }
            - { pkg: net$, desc: "cores do no I/O" }
            - { pkg: github.com/millrace-engine/millrace/connectors, desc: "cores do no I/O" }
            - { pkg: github.com/millrace-engine/millrace/snapshot, desc: "cores do no I/O" }
            - { pkg: github.com/millrace-engine/millrace/internal/dataflow, desc: "the job graph is built from the cores" }
        decisions:
          files: ["**/internal/catalog/**", "**/internal/monitor/**", "**/internal/dataflow/**", "**/cluster/internal/placement/**", "!$test"]
          deny:
            - { pkg: os, desc: "these decide, and their callers do the I/O" }
            - { pkg: net, desc: "these decide, and their callers do the I/O" }
        below-the-runtime:
          files: ["**/internal/**", "**/connectors/**", "**/snapshot/**", "!**/internal/engine/**", "!**/internal/bridge/**", "!**/internal/query/**",
            "!**/internal/control/**", "!**/internal/monitor/**", "!**/internal/sqltest/**", "!$test"]
          deny:
            - { pkg: github.com/millrace-engine/millrace/actors, desc: "the runtime drives these packages" }
            - { pkg: github.com/millrace-engine/millrace/cli, desc: "the command line is the top" }
        below-the-control-plane:
          files: ["**/actors/**", "**/connectors/**", "**/snapshot/**", "**/internal/spill/**", "**/internal/savepoint/**", "**/internal/monitor/**",
            "**/internal/catalog/**", "!$test"]
          deny:
            - { pkg: github.com/millrace-engine/millrace/internal/control, desc: "the control plane drives these packages" }
            - { pkg: github.com/millrace-engine/millrace/internal/engine, desc: "these serve one process and a cluster alike" }
            - { pkg: github.com/millrace-engine/millrace/cluster, desc: "these serve one process and a cluster alike" }
        below-sql:
          files: ["**/actors/**", "**/connectors/**", "**/snapshot/**", "**/internal/dataflow/**", "**/internal/operators/**", "**/internal/expr/**",
            "**/cluster/**", "**/internal/engine/**", "**/internal/control/**", "**/internal/monitor/**", "**/internal/savepoint/**", "**/internal/spill/**", "!$test"]
          deny:
            - { pkg: github.com/millrace-engine/millrace/internal/sql, desc: "SQL is one of several ways to build a job" }
        examples:
          files: ["**/examples/*/main.go", "**/example_test.go", "**/example_*_test.go"]
          deny:
            - { pkg: github.com/millrace-engine/millrace/internal, desc: "an example has only what a user has" }

formatters:
  enable:
    - gofmt
