# kubectl port-forward and the kubelet's probes are not subject to this.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: phpapm}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: phpapm}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {phpapm/access: "true"}
      ports: [{port: 9974}]
  egress:
    # The API server, whose address differs from cluster to cluster.
    - ports: [{port: 443}, {port: 6443}, {port: 8443}]
