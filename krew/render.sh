#!/usr/bin/env bash
# Prints the krew manifest for archives from package.sh, with their real checksums.
# Usage: render.sh DOWNLOAD_URL ARCHIVE...
# VERSION overrides the version in Cargo.toml. REPOSITORY_URL, if set, is the homepage.
set -euo pipefail

[[ $# -ge 2 ]] || { echo "usage: $0 DOWNLOAD_URL ARCHIVE..." >&2; exit 2; }
here=$(dirname "$0")
download_url=$1
shift
version=${VERSION:-v$(sed -n 's/^version = "\(.*\)"/\1/p' "$here/../Cargo.toml")}

# Usage: fill TEXT NAME VALUE [NAME VALUE]...
fill() {
  local text=$1
  while shift && [[ $# -ge 2 ]]; do
    text=${text%%"@$1@"*}$2${text#*"@$1@"}
    shift
  done
  echo "$text"
}

# The template ends with one platform, which is repeated for each archive.
header=$(sed '/^  platforms:/q' "$here/strimzi.yaml.template")
platform=$(sed '1,/^  platforms:/d' "$here/strimzi.yaml.template")
fill "$header" VERSION "$version" HOMEPAGE "${REPOSITORY_URL:-}" | grep -v '^  homepage: $'
for archive; do
  name=$(basename "$archive" .tar.gz)
  IFS=- read -r _ _ os arch <<<"$name"
  checksum=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$archive")
  binary=kubectl-strimzi
  [[ $os != windows ]] || binary=$binary.exe
  fill "$platform" OS "$os" ARCH "$arch" URI "$download_url/$name.tar.gz" SHA256 "${checksum%% *}" BIN "$binary"
done
