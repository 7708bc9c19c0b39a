apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: phpapm
resources: [namespace.yaml, rbac.yaml, network-policy.yaml, daemonset.yaml]
