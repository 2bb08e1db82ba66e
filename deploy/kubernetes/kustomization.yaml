apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml, network.yaml, jobs.yaml]
patches:
  - path: job-pod.yaml
    target: {kind: CronJob}

images:
  - name: graphpalace
    newName: graphpalace # the name under which you pushed it
    newTag: 0.1.0

configMapGenerator:
  - name: graphpalace
    literals:
      - GRAPHPALACE_PATH=postgresql://graphpalace@postgres/graphpalace # your database, without its password
      - GRAPHPALACE_CONFIG=/etc/graphpalace/graphpalace.toml
  - name: graphpalace-settings
    files: [graphpalace.toml]

secretGenerator:
  - name: graphpalace
    envs: [secret.env]
