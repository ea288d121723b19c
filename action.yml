name: webmcp-lint
description: Check the hints, budgets and origins of WebMCP tools.
branding: { icon: shield, color: blue }

inputs:
  paths:
    description: Files and folders to report on, one on each line.
    default: "."
  args:
    description: Further flags, such as `--fail-on warning`. Quotes group words, as in a shell.
    default: ""
  sarif-file:
    description: Also save the findings here, for code scanning.
    default: ""

runs:
  using: composite
  steps:
    - name: Build webmcp-lint, unless it is on PATH
      shell: bash
      run: |
        if ! command -v webmcp-lint >/dev/null; then
          cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/webmcp-lint"
          echo "$RUNNER_TEMP/webmcp-lint/bin" >>"$GITHUB_PATH"
        fi
    - name: Lint
      shell: bash
      # Inputs go through the environment, so that the shell never reads them as code.
      env:
        LINT_PATHS: ${{ inputs.paths }}
        LINT_ARGS: ${{ inputs.args }}
        LINT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: '"$GITHUB_ACTION_PATH/packaging/action"'
