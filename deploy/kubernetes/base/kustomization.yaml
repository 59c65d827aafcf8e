# Needs a Secret named lmstream, with the keys database-url and token.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - migration.yaml
  - service.yaml
  - disruption-budget.yaml
labels:
  - pairs:
      app.kubernetes.io/name: lmstream
    includeSelectors: true
images:
  - name: lmstream
    newTag: 0.1.0
configMapGenerator:
  - name: lmstream
    files:
      - lmstream.toml
patches:
  - path: pod.yaml
    target:
      kind: Deployment|Job
