# As an operator would write it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../../deploy/k8s]
images:
  - {name: phpapm, newName: localhost/phpapm, newTag: test}
patches:
  - patch: |
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: phpapm, namespace: phpapm}
      spec:
        template:
          spec:
            containers:
              - name: collector
                env: [{name: PHPAPM_EXCLUDE_NAMESPACE, value: hidden}]
