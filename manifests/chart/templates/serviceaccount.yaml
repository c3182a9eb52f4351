apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegauge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- include "tidegauge.texts" . | nindent 4 }}
  {{- end }}
