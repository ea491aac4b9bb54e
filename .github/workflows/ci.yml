# The linters and the tests, on each push and pull request. A release calls this too.
name: CI

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install the oldest Rust that Cargo.toml allows
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt --no-self-update
          rustup default "$version"
      - name: Get Strimzi's CRDs and examples from its tags
        run: tests/support/strimzi-releases.sh "$RUNNER_TEMP/strimzi"
      - run: STRIMZI_RELEASES="$RUNNER_TEMP/strimzi" .ci/run
