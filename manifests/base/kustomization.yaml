# The CRDs are applied apart, from ../crds, so that deleting this base keeps users' definitions.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - serviceaccount.yaml
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - apiservices.yaml
labels:
  - pairs:
      app.kubernetes.io/name: tidegauge
