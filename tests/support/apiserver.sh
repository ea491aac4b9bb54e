#!/usr/bin/env bash
# Runs a throwaway etcd and kube-apiserver on loopback. Usage: apiserver.sh TOOLS_FOLDER
#
# Prints the path of an admin kubeconfig once the server is ready. Stops, and removes everything,
# when standard input closes, so the servers cannot outlive their caller however it ends.
set -euo pipefail

tools=$1
folder=$(mktemp -d)
cd "$folder"
servers=()
stop() {
  kill -9 "${servers[@]}" 2>/dev/null || true
  wait 2>/dev/null
  rm -rf "$folder"
}
trap stop EXIT

token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "$token,admin,admin,system:masters" >tokens.csv

# Sockets in our own folder: with no port to collide on, two servers can never share an etcd.
client=unix://client:1 peer=unix://peer:1
"$tools/etcd" --data-dir=etcd --unsafe-no-fsync --listen-client-urls=$client --advertise-client-urls=$client \
  --listen-peer-urls=$peer --initial-advertise-peer-urls=$peer --initial-cluster=default=$peer >etcd.log 2>&1 &
servers+=($!)

start_on() {
  # The key of the self-signed certificate also signs service account tokens, which nothing uses.
  "$tools/kube-apiserver" --etcd-servers=$client --cert-dir=certs --secure-port="$1" \
    --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
    --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.0.0.0/24 \
    --service-account-key-file=certs/apiserver.key --service-account-signing-key-file=certs/apiserver.key \
    --service-account-issuer=https://localhost \
    --disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection >apiserver.log 2>&1 &
  local pid=$!
  servers+=("$pid")
  cat >kubeconfig <<END
apiVersion: v1
kind: Config
current-context: local
contexts: [{name: local, context: {cluster: local, user: admin}}]
clusters: [{name: local, cluster: {server: "https://127.0.0.1:$1", certificate-authority: "$folder/certs/apiserver.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
END
  for _ in $(seq 400); do
    kill -0 "$pid" 2>/dev/null || return 1
    if grep -q "Serving securely" apiserver.log &&
      "$tools/kubectl" --kubeconfig=kubeconfig --cache-dir=cache get --raw=/readyz >/dev/null 2>&1; then
      return 0
    fi
    sleep 0.3
  done
  return 1
}

# A port that is taken makes the server exit at once, and another is tried.
for _ in 1 2 3; do
  if start_on $((20000 + RANDOM % 12000)); then
    echo "$folder/kubeconfig"
    cat >/dev/null
    exit
  fi
done
echo "kube-apiserver did not start:" >&2
tail -n 5 etcd.log apiserver.log >&2
exit 1
