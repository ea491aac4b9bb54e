#!/usr/bin/env bash
# actionlint checks an action only through a workflow that uses it, so this lints the manual's own recipe.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/.github/workflows"
cp action.yml "$work"
sed -n '/^name: Kafka$/,/^```$/p' docs/ci.md | sed '$d; s|OWNER/REPOSITORY@TAG|./|' >"$work/.github/workflows/plan.yml"
grep -q 'uses: \./' "$work/.github/workflows/plan.yml"
cd "$work"
git init --quiet
actionlint
