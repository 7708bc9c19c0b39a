apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: 10.77.0.1, bindPort: 443}
nodeRegistration: {name: node1, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
# With no version, kubeadm would ask the internet for the latest.
kubernetesVersion: v1.34.3
certificatesDir: /var/lib/cluster/pki
encryptionAlgorithm: ECDSA-P256
