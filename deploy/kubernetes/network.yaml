apiVersion: v1
kind: Service
metadata:
  name: graphpalace
spec:
  selector: {app: graphpalace}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: graphpalace
spec:
  tls:
    - hosts: [memory.example.com]
      secretName: graphpalace-tls
  rules:
    - host: memory.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: graphpalace
                port: {name: http}
