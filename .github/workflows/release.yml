# Tests and builds every package for a version tag, and keeps them as artifacts of the run. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  binaries:
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-latest, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup target add ${{ matrix.target }}
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      # With CI set, a test fails where the runner has no browser with WebMCP, instead of being left out.
      - run: env -u CI cargo test --locked --target ${{ matrix.target }}
        shell: bash
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: auto
          args: --release --out wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.platform }}
          path: wheels
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.platform }}
          path: |
            target/${{ matrix.target }}/release/webmcp-lint
            target/${{ matrix.target }}/release/webmcp-lint.exe

  packages:
    needs: binaries
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: cargo package --locked
      - uses: actions/download-artifact@v4
        with: { pattern: "binary-*", path: binaries }
      - name: Pack for npm
        run: |
          binaries=()
          for file in binaries/*/*; do
            folder=$(basename "$(dirname "$file")")
            binaries+=("${folder#binary-}=$file")
          done
          node packaging/npm/pack.mjs packages "${binaries[@]}"
          cp target/package/*.crate packages
      - uses: actions/upload-artifact@v4
        with: { name: packages, path: packages }
