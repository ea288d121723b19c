# `--force-exclude` is in `entry` because a user's own `args` would replace it. One serial run reads the project once.
# A commit that only deletes files, such as the configuration, names none: `always_run` then lints the whole project.
- id: webmcp-lint
  name: webmcp-lint
  description: Check WebMCP tools. Builds the linter from source.
  entry: webmcp-lint --force-exclude
  language: rust
  types: [file]
  require_serial: true
  always_run: true

- id: webmcp-lint-system
  name: webmcp-lint
  description: Check WebMCP tools with the webmcp-lint that is on PATH.
  entry: webmcp-lint --force-exclude
  language: system
  types: [file]
  require_serial: true
  always_run: true
