#!/usr/bin/env bash
# Builds the release archive, renders its manifest, and installs it through krew.
set -euo pipefail
cd "$(dirname "$0")/.."

command -v kubectl-krew >/dev/null || { echo "Install krew first, or use: cargo install --locked --path ." >&2; exit 2; }
archive=$(krew/package.sh)
dist=$(cd "$(dirname "$archive")" && pwd)
krew/render.sh "file://$dist" "$archive" >"$dist/strimzi.yaml"

# krew skips a plugin that is already there. The history is elsewhere, and stays.
if kubectl krew list 2>/dev/null | grep -E '(^|/)strimzi( |$)' >/dev/null; then
  kubectl krew uninstall strimzi
fi
kubectl krew install --manifest="$dist/strimzi.yaml" --archive="$archive" </dev/null
