#!/usr/bin/env bash
# Prints the folder that holds kube-apiserver, etcd, kubectl and helm, installing them if need be.
set -euo pipefail

has_tools() { [[ -x $1/kube-apiserver && -x $1/etcd && -x $1/kubectl && -x $1/helm ]]; }

if [[ -n ${KUBEBUILDER_ASSETS:-} ]] && has_tools "$KUBEBUILDER_ASSETS"; then
  cd "$KUBEBUILDER_ASSETS" && pwd
  exit
fi

prefix=$(cd "$(dirname "$0")/../.." && pwd)/target/kubernetes
if ! has_tools "$prefix/bin"; then
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, or set KUBEBUILDER_ASSETS to a folder with kube-apiserver, etcd, kubectl and helm." >&2
    exit 1
  fi
  echo "Installing kube-apiserver, etcd, kubectl and helm from conda-forge into target/kubernetes" >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2 etcd >&2
fi
echo "$prefix/bin"
