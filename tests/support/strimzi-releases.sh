#!/usr/bin/env bash
# Fills a folder for STRIMZI_RELEASES with the CRDs and examples of each release that the tests use.
# Usage: strimzi-releases.sh FOLDER [STRIMZI_GIT_ADDRESS]
set -euo pipefail

folder=$1
strimzi=${2:-https://github.com/strimzi/strimzi-kafka-operator.git}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git init --quiet --bare "$work/git"

for release in 0.32.0 0.45.2 0.48.0 0.51.0 1.2.0; do
  git -C "$work/git" fetch --quiet --depth 1 "$strimzi" "refs/tags/$release"
  mkdir -p "$work/$release" "$folder/$release/crds"
  git -C "$work/git" archive FETCH_HEAD examples install/cluster-operator | tar -x -C "$work/$release"
  cp "$work/$release"/install/cluster-operator/*-Crd-* "$folder/$release/crds"
  cp -R "$work/$release/examples" "$folder/$release"
done
