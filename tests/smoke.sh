#!/usr/bin/env bash
# Runs the binary in a release archive on this machine, with no cluster.
# Usage: smoke.sh ARCHIVE
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tar -xzf - -C "$work" <"$1"
cd "$(dirname "$0")/.."
export KUBECONFIG=$work/no-kubeconfig KUBECTL_STRIMZI_HOME=$work/home

expect() { # expect STATUS TEXT ARGUMENTS...
  local output status=0
  output=$("$work/kubectl-strimzi" "${@:3}" 2>&1) || status=$?
  if [[ $status != "$1" || $output != *"$2"* ]]; then
    printf 'expected status %s and "%s" from %s, got status %s:\n%s\n' "$1" "$2" "${*:3}" "$status" "$output" >&2
    exit 1
  fi
  echo "ok: ${*:3}"
}

expect 0 "Usage: kubectl strimzi" --help
expect 1 "spec.kafka.authorization" warnings --local -f examples/misplaced-authorization.yaml
expect 1 "storage-rejected" plan --from examples/before.yaml -f examples/after.yaml --strimzi-version 1.2
expect 0 "AWS_ROLE_ARN" templates --local -f examples/before.yaml --strimzi-version 1.2
