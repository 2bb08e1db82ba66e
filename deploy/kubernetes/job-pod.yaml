apiVersion: batch/v1
kind: CronJob
metadata:
  name: every-job
spec:
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile: {type: RuntimeDefault}
          volumes:
            - {name: tmp, emptyDir: {}}
            - {name: settings, configMap: {name: graphpalace-settings}}
          containers:
            - name: job
              image: graphpalace
              envFrom:
                - configMapRef: {name: graphpalace}
                - secretRef: {name: graphpalace}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
                - {name: settings, mountPath: /etc/graphpalace, readOnly: true}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 500m, memory: 1Gi}
