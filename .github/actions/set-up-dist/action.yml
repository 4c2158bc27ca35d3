name: Set up dist
description: Installs Rust and cargo-dist, and names the repository that the installer downloads from.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
        cargo install --locked cargo-dist@0.34.0
        perl -pi -e 's{^\[package\]$}{$&\nrepository = "$ENV{GITHUB_SERVER_URL}/$ENV{GITHUB_REPOSITORY}"}' Cargo.toml
