apiVersion: v1
kind: Service
metadata:
  name: tidegauge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  selector: {{- include "tidegauge.selector" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.service.port }}, targetPort: https}
    - {name: metrics, port: 7979, targetPort: metrics}
