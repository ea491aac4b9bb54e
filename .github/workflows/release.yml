# On a tag such as v0.1.0: tests, builds and runs the archives, publishes them, and updates the
# krew index, which is the plugins folder of this repository.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the crate's version
        run: grep -qF "version = \"${GITHUB_REF_NAME#v}\"" <(head -n 5 Cargo.toml)
      - name: Install the C toolchain for musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC=musl-gcc" >> "$GITHUB_ENV"
      - name: Build the archive
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          RUSTUP_TOOLCHAIN=stable krew/package.sh "$TARGET"
      - name: Run the binary on its own platform
        run: tests/smoke.sh target/dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      GH_TOKEN: ${{ github.token }}
      REPOSITORY_URL: ${{ github.server_url }}/${{ github.repository }}
      IS_PRERELEASE: ${{ contains(github.ref_name, '-') }}
      BRANCH: ${{ github.event.repository.default_branch }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: target/dist
          merge-multiple: true
      - name: Publish the archives and the manifest
        run: |
          krew/render.sh "$REPOSITORY_URL/releases/download/$GITHUB_REF_NAME" target/dist/*.tar.gz > target/dist/strimzi.yaml
          cp action/plan.sh target/dist/
          (cd target/dist && sha256sum -- *.tar.gz plan.sh > SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$IS_PRERELEASE" target/dist/*
      - name: Update the index, unless this is a prerelease
        if: env.IS_PRERELEASE == 'false'
        run: |
          git fetch origin "$BRANCH"
          git checkout -B "$BRANCH" FETCH_HEAD
          mkdir -p plugins
          cp target/dist/strimzi.yaml plugins/
          git add plugins
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR_ID+$GITHUB_ACTOR@users.noreply.github.com" \
            commit -m "Publish $GITHUB_REF_NAME in the krew index"
          git push origin "$BRANCH"
