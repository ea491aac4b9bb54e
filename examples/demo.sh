#!/usr/bin/env bash
# Runs the plugin against a throwaway local API server. With --keep, the server stays up to play with.
set -euo pipefail

[[ $# -eq 0 || $* == --keep ]] || { echo "usage: $0 [--keep]" >&2; exit 2; }
cd "$(dirname "$0")/.."
tools=$(tests/support/tools.sh)
echo "Building the plugin and starting an API server. The first build takes a few minutes."
cargo build --quiet --locked

work=$(mktemp -d)
source tests/support/with-apiserver.sh
ln -s "$tools/kubectl" "$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/debug/kubectl-strimzi" "$work"
export KUBECTL_STRIMZI_HOME=$work/history PATH=$work:$PATH

# No operator runs here, so this writes what one would: the PodSets, then the Kafka's status.
reconcile() {
  field() { kubectl get kafka/my-cluster -o "jsonpath={$1}"; }
  for group in kafka zookeeper; do
    count=$(field ".spec.$group.replicas")
    kubectl apply -f - <<END
apiVersion: core.strimzi.io/v1beta2
kind: StrimziPodSet
metadata:
  name: my-cluster-$group
  annotations: {strimzi.io/storage: '$(field ".spec.$group.storage")'}
spec:
  pods: [$(for id in $(seq 0 $((count - 1))); do printf '{metadata: {name: my-cluster-%s-%s}},' $group "$id"; done)]
END
    kubectl patch strimzipodset/my-cluster-$group --subresource=status --type=merge \
      -p "status: {pods: $count, readyPods: $count, currentPods: $count}"
  done
  kubectl patch kafka/my-cluster --subresource=status --type=merge -p "status: {
    observedGeneration: $(field .metadata.generation), operatorLastSuccessfulVersion: 0.45.2,
    conditions: [{type: Ready, status: 'True'}]}"
} >/dev/null

# Usage: step EXPECTED_STATUS COMMENT COMMAND
step() {
  printf '\n# %s\n$ %s\n' "$2" "$3"
  status=0
  eval "$3" || status=$?
  [[ $status -eq $1 ]] || { echo "expected exit status $1, not $status" >&2; exit 1; }
}

{
  kubectl create -f tests/support/crds.yaml
  kubectl wait --for=condition=Established crd --all
  for class in standard zone-a zone-b zone-c; do
    echo "{\"apiVersion\": \"storage.k8s.io/v1\", \"kind\": \"StorageClass\", \"metadata\": {\"name\": \"$class\"},
      \"provisioner\": \"none\", \"allowVolumeExpansion\": true}" | kubectl create -f -
  done
  kubectl create -f examples/zookeeper-cluster.yaml
} >/dev/null
reconcile

step 0 "Go from five brokers to three, and drop the overrides of those that leave." \
  "kubectl strimzi scale kafka/my-cluster --replicas 3 --prune-overrides"
reconcile

step 0 "Node 3 no longer runs, so it can be given any class." \
  "kubectl strimzi patch kafka/my-cluster --type json -p '
  - op: add
    path: /spec/kafka/storage/volumes/0/overrides/-
    value: {broker: 3, class: zone-c}'"
reconcile

step 1 "Node 0 does run. Kubernetes would accept this patch; the operator would not." \
  "kubectl strimzi patch kafka/my-cluster --type json -p '
  - {op: replace, path: /spec/kafka/replicas, value: 4}
  - {op: replace, path: /spec/kafka/storage/volumes/0/size, value: 200Gi}
  - op: replace
    path: /spec/kafka/storage/volumes/0/overrides/0/class
    value: zone-c'"

step 0 "Only what was written is on record." "kubectl strimzi history"

if [[ $* == --keep ]]; then
  printf '\nThe server stays up until you press Enter. In another shell, run:\n\n'
  printf '  export KUBECONFIG=%q KUBECTL_STRIMZI_HOME=%q PATH=%q:"$PATH"\n' "$KUBECONFIG" "$KUBECTL_STRIMZI_HOME" "$work"
  printf '  kubectl strimzi status\n'
  read -r _ || wait
fi
