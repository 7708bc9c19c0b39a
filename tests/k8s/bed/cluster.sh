#!/bin/bash
# Usage: box.sh cluster.sh CACHE COMMAND...
#
# Starts a one-node cluster with the images in CACHE/images, and runs COMMAND. It ends with the box.
# The logs stay in CACHE/cluster.
set -euo pipefail

if (($$ != 1)); then
	echo "Run this in box.sh." >&2
	exit 1
fi

CACHE=$(realpath "$1")
BED=$(realpath "$(dirname "$0")")
readonly LOGS=$CACHE/cluster STATE=/var/lib/cluster PKI=/var/lib/cluster/pki NODE_ADDRESS=10.77.0.1
export PATH=$PATH:$CACHE/kubernetes/bin KUBECONFIG=$STATE/super-admin.conf KUBECACHEDIR=$STATE/kubectl
export PHPAPM_CACHE=$CACHE

wait_until() {
	for _ in {1..600}; do
		"$@" &>/dev/null && return
		sleep 0.3
	done
	echo "Timed out on \"$*\": see $LOGS." >&2
	exit 1
}

start() {
	"$@" &>"$LOGS/$1.log" &
}

start_api_server() {
	start etcd --data-dir "$STATE/etcd" --unsafe-no-fsync
	start kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address "$NODE_ADDRESS" \
		--secure-port 443 --service-cluster-ip-range 10.96.0.0/24 --allow-privileged \
		--authorization-mode Node,RBAC --client-ca-file "$PKI/ca.crt" \
		--tls-cert-file "$PKI/apiserver.crt" --tls-private-key-file "$PKI/apiserver.key" \
		--kubelet-client-certificate "$PKI/apiserver-kubelet-client.crt" \
		--kubelet-client-key "$PKI/apiserver-kubelet-client.key" \
		--kubelet-preferred-address-types InternalIP --service-account-key-file "$PKI/sa.pub" \
		--service-account-signing-key-file "$PKI/sa.key" --service-account-issuer https://kubernetes.default.svc
}

start_controllers() {
	start kube-controller-manager --kubeconfig "$STATE/controller-manager.conf" --leader-elect=false \
		--secure-port 0 --use-service-account-credentials --root-ca-file "$PKI/ca.crt" \
		--service-account-private-key-file "$PKI/sa.key" --flex-volume-plugin-dir "$STATE/volume-plugins"
	start kube-scheduler --kubeconfig "$STATE/scheduler.conf" --leader-elect=false --secure-port 0
	start kubelet --config "$STATE/kubelet.yaml" --kubeconfig "$STATE/kubelet.conf" --node-ip "$NODE_ADDRESS"
}

rm -rf --one-file-system "$LOGS"
mkdir -p "$LOGS" "$STATE"
cp -r "$BED"/config/* "$STATE"
echo "maxOpenFiles: $(ulimit -Hn)" >>"$STATE/kubelet.yaml"

# There is no kube-proxy, so the node itself has the address of the API server's Service.
ip link add cni0 type bridge
ip address add "$NODE_ADDRESS/24" dev cni0
ip address add 10.96.0.1/32 dev cni0
ip link set cni0 up

{
	kubeadm init phase certs all --config "$STATE/kubeadm.yaml"
	kubeadm init phase kubeconfig all --config "$STATE/kubeadm.yaml" --kubeconfig-dir "$STATE"
} &>"$LOGS/kubeadm.log"
start_api_server
start containerd --config "$STATE/containerd.toml" --root "$LOGS/containerd"
wait_until ctr version
for archive in "$CACHE"/images/*.tar; do
	ctr --namespace k8s.io images import "$archive" >/dev/null
done
wait_until kubectl get --raw /readyz
kubectl create clusterrolebinding kubelet-api --clusterrole system:kubelet-api-admin \
	--user kube-apiserver-kubelet-client >/dev/null
start_controllers
wait_until kubectl wait --for condition=Ready node/node1 --timeout 0
wait_until kubectl get serviceaccount default

echo "The cluster was up after $SECONDS s."
status=0
"${@:2}" || status=$?
cp -r /var/log/pods "$LOGS"
exit "$status"
