# Every node ships to a ClickHouse, and one UI shows them all. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: phpapm
resources: [../base, network-policy.yaml, ui.yaml]
# The generated name changes with the contents, so a new setting restarts the pods.
configMapGenerator:
  - {name: phpapm-fleet, envs: [settings.env]}
patches:
  - path: daemonset-patch.yaml
