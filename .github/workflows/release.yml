# A tag such as v0.2.0 makes a draft release, with the archives and the installer of dist-workspace.toml.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  archives:
    strategy:
      matrix:
        # A binary needs a glibc at least as new as the one it was built on.
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      TARGET_TRIPLE: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up-dist
      - name: Build the archive
        run: |
          mkdir "$RUNNER_TEMP/made"
          dist build --tag "$GITHUB_REF_NAME" --artifacts local --target "$TARGET_TRIPLE" --output-format json \
            >"$RUNNER_TEMP/made/$TARGET_TRIPLE-dist-manifest.json"
          cp target/distrib/*.tar.gz* "$RUNNER_TEMP/made"
      - name: Rehearse a scaffold with it
        working-directory: ${{ runner.temp }}
        run: |
          tar -xzf made/*.tar.gz --strip-components 1
          ./moonflow run hello --dry-run
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: ${{ runner.temp }}/made

  draft:
    needs: archives
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up-dist
      # The installer takes its checksums from the manifests.
      - uses: actions/download-artifact@v4
        with:
          path: target/distrib
          merge-multiple: true
      - run: dist build --tag "$GITHUB_REF_NAME" --artifacts global
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag target/distrib/*.tar.gz* target/distrib/*.sh
        env:
          GH_TOKEN: ${{ github.token }}
