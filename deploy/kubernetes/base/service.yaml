apiVersion: v1
kind: Service
metadata:
  name: lmstream
spec:
  selector:
    app.kubernetes.io/component: daemon
  ports:
    - {name: http, port: 8460, targetPort: http}
