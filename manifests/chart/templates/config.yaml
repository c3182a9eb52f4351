{{- with include "tidegauge.config" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegauge
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" $ | nindent 4 }}
data: {{- nindent 2 . }}
{{- end }}
