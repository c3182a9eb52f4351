apiVersion: v1
kind: Service
metadata:
  name: tidegauge
  namespace: tidegauge
spec:
  selector:
    app.kubernetes.io/name: tidegauge
  ports:
    - {name: https, port: 443, targetPort: https}
    - {name: metrics, port: 7979, targetPort: metrics}
