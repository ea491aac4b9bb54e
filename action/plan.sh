#!/usr/bin/env bash
# Installs a release of the plugin, plans a pull request or a merge request, and keeps one comment up to date.
# It needs curl, tar, git and jq, and exits as the plan does.
#
#   RELEASES_URL    Where the releases are. The archive is at RELEASES_URL/RELEASE_TAG/NAME.
#   RELEASE_TAG     The release, such as v1.2.3.
#   PLAN_ARGUMENTS  The flags of `plan`. Quotes work, but nothing is expanded. Unless they name files, -R -f . is added.
#   PLAN_BASE       The revision to compare with. The default is where the branch began.
#   COMMENT_TOKEN   Without one, there is no comment.
#
# The rest comes from the variables that GitHub Actions or GitLab CI set, and PULL_REQUEST on GitHub.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "error: $1" >&2
  exit 2
}

release_tag() {
  local manifest=${GITHUB_ACTION_PATH:-}/Cargo.toml
  # An action that is pinned to a commit or a branch gets the release that its own files name.
  if [[ ! ${RELEASE_TAG:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+ && -f $manifest ]]; then
    sed -n 's/^version = "\(.*\)"/v\1/p' "$manifest"
  else
    echo "${RELEASE_TAG:-}"
  fi
}

install_plugin() {
  local system processor archive address expected actual
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    *) fail "this script runs only on Linux and macOS." ;;
  esac
  case $(uname -m) in
    x86_64) processor=amd64 ;;
    aarch64 | arm64) processor=arm64 ;;
    *) fail "there is no release for the processor $(uname -m)." ;;
  esac
  archive=kubectl-strimzi-$system-$processor.tar.gz
  [[ -n ${RELEASES_URL:-} ]] || fail "RELEASES_URL is empty. Set it to where the releases are."
  [[ -n $(release_tag) ]] || fail "RELEASE_TAG is empty. Set it to a release, such as v1.2.3."
  address=$RELEASES_URL/$(release_tag)
  for file in "$archive" SHA256SUMS; do
    curl --fail --silent --show-error --location --retry 2 --output "$work/$file" --url "$address/$file" ||
      fail "cannot download $file of release $(release_tag). Check that the tag is a published release."
  done
  expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$work/SHA256SUMS")
  actual=$(if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$work/$archive")
  [[ $expected == "${actual%% *}" ]] || fail "the checksum of $archive is not the release's, so it was not run."
  tar -xzf "$work/$archive" -C "$work" kubectl-strimzi || fail "cannot unpack $archive."
}

base_revision() {
  if [[ -n ${PLAN_BASE:-} ]]; then
    echo "$PLAN_BASE"
  elif [[ -n ${GITHUB_BASE_REF:-} ]]; then
    echo "origin/$GITHUB_BASE_REF..."
  elif [[ -n ${CI_MERGE_REQUEST_DIFF_BASE_SHA:-} ]]; then
    echo "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
  else
    fail "this is no pull request, so there is nothing to compare with. Name a base."
  fi
}

plan() {
  local base word arguments=() files=(-R -f .)
  base=$(base_revision) || exit 2
  install_plugin
  # xargs splits at spaces and minds quotes, and runs nothing that the text holds.
  xargs printf '%s\0' <<<"${PLAN_ARGUMENTS:-}" >"$work/words" || fail "the arguments have a quote that is not closed."
  while IFS= read -r -d '' word; do
    [[ -z $word ]] || arguments+=("$word")
    [[ ! $word =~ ^(-R?[fk]|--filename|--kustomize|--helm) ]] || files=()
  done <"$work/words"
  "$work/kubectl-strimzi" plan ${files[@]+"${files[@]}"} ${arguments[@]+"${arguments[@]}"} "--from-ref=$base" -o markdown
}

# Usage: api METHOD URL [CURL_FLAG]...   The token stays out of the list of processes.
api() {
  curl --fail --silent --show-error --request "$1" --url "$2" "${@:3}" \
    --header 'Content-Type: application/json' --header @<(echo "Authorization: Bearer $token")
}

# Usage: own_comment LIST_URL JQ_TEST   Anyone can write the marker, so the author must be us too.
own_comment() {
  local page comments found
  for page in $(seq 30); do
    comments=$(api GET "$1?per_page=100&page=$page") || return 1
    found=$(jq -r --arg marker "$marker" "map(select(($2) and (.body | startswith(\$marker))))[0].id // empty" <<<"$comments") || return 1
    if [[ -n $found || $(jq length <<<"$comments") -lt 100 ]]; then
      echo "$found"
      return
    fi
  done
}

comment() {
  local list one update is_ours user id
  if [[ -n ${PULL_REQUEST:-} ]]; then
    list=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/$PULL_REQUEST/comments
    one=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues/comments
    update=PATCH
    # The job's own token is no user's, and may not ask who it is.
    user=$(api GET "$GITHUB_API_URL/user" 2>/dev/null | jq -e '.id | numbers') || user=
    is_ours=${user:+.user.id == $user}
    is_ours=${is_ours:-'.user.type == "Bot"'}
  elif [[ -n ${CI_MERGE_REQUEST_IID:-} ]]; then
    list=$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
    one=$list
    update=PUT
    user=$(api GET "$CI_API_V4_URL/user" | jq -e '.id | numbers') || return 1
    is_ours=".author.id == $user"
  else
    return 0
  fi
  jq --raw-input --slurp --arg marker "$marker" '{body: ($marker + "\n" + .)}' "$work/plan.md" >"$work/comment.json" || return 1
  id=$(own_comment "$list" "$is_ours") || return 1
  if [[ -n $id ]]; then
    api "$update" "$one/$id" --data-binary "@$work/comment.json" >/dev/null
  else
    api POST "$list" --data-binary "@$work/comment.json" >/dev/null
  fi
}

# The plan renders files that a stranger may have written, so it does not get the token.
token=${COMMENT_TOKEN:-}
unset COMMENT_TOKEN

# Jobs that plan different things must not overwrite each other's comment.
folder=$(git rev-parse --show-prefix 2>/dev/null) || folder=
subject=${PLAN_ARGUMENTS:-}${folder:+ (in $folder)}
marker="<!-- kubectl-strimzi plan $(cksum <<<"$subject" | cut -d' ' -f1) -->"

status=0
(plan) >"$work/plan.md" || status=$?
# An earlier comment must not go on saying "accepted".
[[ -s $work/plan.md ]] || printf '### Strimzi plan\n\n**No plan could be made.** The log of the job says why.\n' >"$work/plan.md"
[[ -z $subject ]] || printf '\nPlanned with:\n\n    %s\n' "${subject//[$'\r\n']/ }" >>"$work/plan.md"

cat "$work/plan.md"
[[ -z ${GITHUB_STEP_SUMMARY:-} ]] || cat "$work/plan.md" >>"$GITHUB_STEP_SUMMARY"
if [[ -n $token ]] && ! comment; then
  echo "notice: could not comment. The token must be allowed to, which it is not for a fork." >&2
fi
exit "$status"
