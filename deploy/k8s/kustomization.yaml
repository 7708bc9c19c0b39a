# kubectl apply -k deploy/k8s. docs/kubernetes.md shows how to name your own image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]
