# Sourced by a script that has set $tools and $work. Starts a throwaway API server and points
# KUBECONFIG at it. On exit it stops the server and the processes in $helpers, and removes $work.
helpers=()
mkfifo "$work/hold" "$work/ready"
tests/support/apiserver.sh "$tools" <"$work/hold" >"$work/ready" &
exec 3>"$work/hold"
trap 'kill ${helpers[@]+"${helpers[@]}"} 2>/dev/null || true; exec 3>&-; wait; rm -rf "$work"' EXIT
read -r KUBECONFIG <"$work/ready"
export KUBECONFIG KUBECACHEDIR=$work/cache
