# Policies add up: these allow more than that of the base, which stays.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: phpapm-ui}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: phpapm-ui}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {phpapm/access: "true"}
      ports: [{port: 9974}]
  egress:
    # Only collectors, so that a pod that inherits one's address is not shown the token.
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: phpapm}
      ports: [{port: 9974}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: phpapm-from-ui}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: phpapm}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: phpapm-ui}
      ports: [{port: 9974}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: phpapm-to-clickhouse}
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [phpapm, phpapm-ui]}
  policyTypes: [Egress]
  egress:
    # ClickHouse's HTTP, its HTTPS, and a proxy before it.
    - ports: [{port: 8123}, {port: 8443}, {port: 443}]
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
