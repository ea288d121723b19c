# `--force-exclude` is in `entry` because a user's own `args` would replace it. One serial run reads the project once.
- id: webmcp-lint
  name: webmcp-lint
  description: Check WebMCP tools. Builds the linter from source.
  entry: webmcp-lint --force-exclude
  language: rust
  types: [file]
  require_serial: true

- id: webmcp-lint-system
  name: webmcp-lint
  description: Check WebMCP tools with the webmcp-lint that is on PATH.
  entry: webmcp-lint --force-exclude
  language: system
  types: [file]
  require_serial: true
