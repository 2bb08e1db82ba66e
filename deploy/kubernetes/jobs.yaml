# What the jobs share is in job-pod.yaml.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: graphpalace-dream
spec:
  schedule: 15 3 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: job
              args: [dream, --all-tenants, --max-seconds=600]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: graphpalace-retention
spec:
  suspend: true # it deletes messages for good, so first choose a period in graphpalace.toml
  schedule: 15 2 * * 0 # weekly, since a purge rewrites every table
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          containers:
            - name: job
              args: [expire, --all-tenants, --purge]
