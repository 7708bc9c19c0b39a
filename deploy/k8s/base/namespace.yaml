apiVersion: v1
kind: Namespace
metadata:
  name: phpapm
  labels:
    # The stricter levels forbid hostPID, hostPath and CAP_SYS_ADMIN.
    pod-security.kubernetes.io/enforce: privileged
