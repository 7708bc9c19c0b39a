apiVersion: v1
kind: ServiceAccount
metadata: {name: phpapm}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: phpapm}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: phpapm}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: phpapm}
subjects:
  - {kind: ServiceAccount, name: phpapm, namespace: phpapm}
