#!/usr/bin/env bash
# Proves each way of installing the plugin: krew from an archive and from an index, and cargo.
# Needs Go, to build krew.
set -euo pipefail
cd "$(dirname "$0")/.."
repository=$PWD
tools=$(tests/support/tools.sh)
work=$(mktemp -d)
source tests/support/with-apiserver.sh

expect() { # expect TEXT COMMAND...
  local output
  output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]] || { printf 'expected "%s" from %s, got:\n%s\n' "$1" "${*:2}" "$output" >&2; exit 1; }
  echo "ok: ${*:2}"
}

GOBIN=$work/bin go install sigs.k8s.io/krew/cmd/krew@v0.4.3
mv "$work/bin/krew" "$work/bin/kubectl-krew"
ln -s "$tools/kubectl" "$work/bin"
export KREW_ROOT=$work/krew KREW_NO_UPGRADE_CHECK=1 PATH=$work/krew/bin:$work/bin:$PATH
# With no KUBECTL_STRIMZI_HOME the history goes where a user's would, under a throwaway home.
plugin() { env -u KUBECTL_STRIMZI_HOME -u XDG_DATA_HOME HOME="$work/home" kubectl strimzi "$@"; }

kubectl create -f tests/support/crds.yaml >/dev/null
kubectl wait --for=condition=Established crd --all >/dev/null
kubectl create -f examples/zookeeper-cluster.yaml >/dev/null

commit() {
  git -C "$work/index" add plugins
  git -C "$work/index" -c user.name=test -c user.email=test@example.invalid commit --quiet -m "$1"
}
git init --quiet "$work/index"
mkdir "$work/index/plugins"
touch "$work/index/plugins/.keep"
commit "Start an index"
# krew insists on a default index, and would otherwise fetch its own.
git clone --quiet "$work/index" "$work/empty-index"
kubectl krew index add default "$work/empty-index"

echo "== krew, from the archive"
krew/install.sh
expect "Installed plugin: strimzi" krew/install.sh
expect "Apache License" cat "$KREW_ROOT"/store/strimzi/v*/LICENSE
expect "Usage: kubectl strimzi" plugin --help
kubectl krew uninstall strimzi

echo "== krew, from a custom index"
archive=$(krew/package.sh)
tests/smoke.sh "$archive"
kubectl proxy --port=0 --www="$(dirname "$archive")" --www-prefix=/dist/ >"$work/address" &
helpers+=($!)
for _ in $(seq 100); do [[ -s $work/address ]] || sleep 0.1; done
publish() {
  VERSION=$1 krew/render.sh "http://$(awk '{print $NF}' "$work/address")/dist" "$archive" >"$work/index/plugins/strimzi.yaml"
  commit "Publish $1"
}
publish v0.0.1
kubectl krew index add local "$work/index"
kubectl krew install local/strimzi
expect "Verdict: applied" plugin scale kafka/my-cluster --replicas 3
expect "deprecated-field" plugin warnings

echo "== krew, upgrade"
publish v0.0.2
kubectl krew upgrade strimzi
expect "v0.0.2" readlink "$KREW_ROOT/bin/kubectl-strimzi"
kubectl annotate kafka/my-cluster kubectl-strimzi/scaling-history- >/dev/null
expect "5 -> 3" plugin history

# Debug builds that share the checkout's compiled dependencies, to keep this short.
install_with_cargo() {
  (cd "$work" && cargo install --quiet --debug --locked --force --root "$work/cargo" --target-dir "$build" "$@")
  expect "storage-rejected" "$work/cargo/bin/kubectl-strimzi" explain
  expect "scale" "$work/cargo/bin/kubectl_complete-strimzi" sc
  rm "$work"/cargo/bin/*
}
build=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)

echo "== cargo install, from the package"
rm -f "$build"/package/*.crate
cargo package --quiet --locked --no-verify --allow-dirty
tar -xzf "$build"/package/*.crate -C "$work"
install_with_cargo --path "$work"/kubectl-strimzi-*/

echo "== cargo install, from git"
install_with_cargo --git "file://$repository"
