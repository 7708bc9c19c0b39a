# For nodes whose security module or seccomp default refuses the capabilities of the base.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - target: {kind: DaemonSet, name: phpapm}
    patch: |
      - {op: test, path: /spec/template/spec/containers/1/name, value: collector}
      - op: replace
        path: /spec/template/spec/containers/1/securityContext
        value: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
