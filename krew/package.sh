#!/usr/bin/env bash
# Builds the release archive for one platform, and prints its path.
# Usage: package.sh [RUST_TARGET]     The default is this machine.
set -euo pipefail
cd "$(dirname "$0")/.."

target=${1:-$(rustc -vV | sed -n 's/^host: //p')}
case $target in
  x86_64-*) arch=amd64 ;;
  aarch64-*) arch=arm64 ;;
  *) echo "krew has no name for the architecture of $target" >&2; exit 2 ;;
esac
binary=kubectl-strimzi
case $target in
  *-linux-*) os=linux ;;
  *-darwin) os=darwin ;;
  *-windows-*) os=windows binary=$binary.exe ;;
  *) echo "krew has no name for the system of $target" >&2; exit 2 ;;
esac

cargo build --release --locked ${1:+--target "$1"} >&2
build=${CARGO_TARGET_DIR:-target}
mkdir -p "$build/dist"
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT
cp "$build/${1:+$1/}release/$binary" LICENSE "$contents"
archive=$build/dist/kubectl-strimzi-$os-$arch.tar.gz
# COPYFILE_DISABLE keeps macOS from adding metadata files.
(cd "$contents" && COPYFILE_DISABLE=1 tar -czf - "$binary" LICENSE) >"$archive"
echo "$archive"
