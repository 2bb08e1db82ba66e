apiVersion: apps/v1
kind: Deployment
metadata:
  name: graphpalace
spec:
  replicas: 3
  selector:
    matchLabels: {app: graphpalace}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: graphpalace}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: settings, configMap: {name: graphpalace-settings}}
      terminationGracePeriodSeconds: 40
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: graphpalace}
      containers:
        - name: server
          image: graphpalace
          args:
            - serve
            - --http
            - --host=0.0.0.0
            - --port=8000
            - --allow-host=graphpalace
            - --allow-host=memory.example.com # the ingress's host
          ports:
            - {name: http, containerPort: 8000}
          startupProbe: # a migration may take minutes
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the service has stopped sending it requests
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
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: graphpalace
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: graphpalace}
