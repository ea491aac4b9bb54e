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

# No operator runs here. These functions write what one would, in the order that was recorded.
field() { kubectl get "$1" -o "jsonpath={$2}"; }
set_status() { kubectl patch "$1" --subresource=status --type=merge -p "status: {$2}" >/dev/null; }
observed() { echo "observedGeneration: $(field "$1" .metadata.generation)"; }

# Usage: write_pool NAME FIRST_ID [READY_PODS]
write_pool() {
  local count ids
  count=$(field "knp/$1" .spec.replicas)
  ids=$(seq "$2" $(($2 + count - 1)))
  set_status "knp/$1" "$(observed "knp/$1"), nodeIds: [$(printf '%s,' $ids)], roles: $(field "knp/$1" .spec.roles)"
  kubectl apply -f - >/dev/null <<END
apiVersion: core.strimzi.io/v1
kind: StrimziPodSet
metadata:
  name: events-$1
  annotations: {strimzi.io/storage: '$(field "knp/$1" .spec.storage)'}
spec:
  pods: [$(printf "{metadata: {name: events-$1-%s}}," $ids)]
END
  set_status "sps/events-$1" "$(observed "sps/events-$1"), pods: $count, currentPods: $count, readyPods: ${3:-$count}"
}

write_kafka() {
  set_status kafka/events "$(observed kafka/events), operatorLastSuccessfulVersion: 1.2.0, conditions: [{status: 'True', $1}]"
}

# Usage: await COMMAND. It gives up after a minute, so that a failed demo leaves nothing running.
await() {
  for _ in $(seq 200); do
    [[ -z $("$@") ]] || return 0
    sleep 0.3
  done
  return 1
}

play_a_drain() {
  await kubectl get kr -o name
  local rebalance state
  rebalance=$(kubectl get kr -o name)
  for state in ProposalReady Rebalancing Ready; do
    set_status "$rebalance" "observedGeneration: 1, conditions: [{type: $state, status: 'True'}],
      optimizationResult: {numReplicaMovements: 24, dataToMoveMB: 3072}"
    if [[ $state == ProposalReady ]]; then
      await field "$rebalance" '.metadata.annotations.strimzi\.io/rebalance'
    else
      kubectl annotate "$rebalance" strimzi.io/rebalance- >/dev/null
      sleep 1
    fi
  done
  await field kafka/events '.status.conditions[?(@.type=="ScalingRequested")]'
  write_pool brokers 0
  write_kafka "type: Ready"
}

play_an_outage() {
  kubectl run events-brokers-1 --image kafka --labels strimzi.io/cluster=events,strimzi.io/kind=Kafka >/dev/null
  set_status pod/events-brokers-1 "conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable,
    message: '0/6 nodes are available: 6 Insufficient memory.'}]"
  write_pool brokers 0 2
  write_kafka "type: NotReady, reason: TimeoutException, message: Exceeded timeout of 300000ms while waiting for a pod"
}

# Usage: step EXPECTED_STATUS COMMENT COMMAND
step() {
  printf '\n# %s\n$ %s\n' "$2" "$3"
  status=0
  eval "$3" || status=$?
  [[ $status -eq $1 ]] || { echo "expected exit status $1, not $status" >&2; exit 1; }
}

{
  sed s/v1beta2/v1/ tests/support/crds.yaml | kubectl create -f -
  kubectl wait --for=condition=Established crd --all
  kubectl create -f - <<<'{"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "standard"},
    "provisioner": "none", "allowVolumeExpansion": true}'
  kubectl create -f examples/before.yaml
  kubectl patch kafka/events --type merge -p 'spec: {cruiseControl: {}}'
  kubectl patch knp/brokers --type merge -p 'spec: {replicas: 4}'
} >/dev/null
write_pool brokers 0
write_pool controllers 4
write_kafka "type: Ready"
echo "The API server is real. The parts of the operator, Cruise Control and the kubelet are played by this script."

step 1 "Kubernetes would accept this patch. The operator would discard it, and the new size with it." \
  "kubectl strimzi patch knp/brokers -p 'spec: {storage: {size: 200Gi, class: fast}}'"

play_a_drain &
player=$!
step 0 "Drain a broker, and only then remove it." \
  "kubectl strimzi scale knp/brokers --replicas 3 --rebalance --yes --timeout 2m"
wait "$player"

step 0 "Only what was written is on record." "kubectl strimzi history"

play_an_outage
step 0 "A broker is down. Find out why." "kubectl strimzi status events"

if [[ $* == --keep ]]; then
  printf '\nThe server stays up until you press Enter. In another shell, run:\n\n'
  printf '  export KUBECONFIG=%q KUBECTL_STRIMZI_HOME=%q PATH=%q:"$PATH"\n' "$KUBECONFIG" "$KUBECTL_STRIMZI_HOME" "$work"
  printf '  kubectl strimzi status\n'
  read -r _ || wait
fi
