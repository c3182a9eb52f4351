{{- with .Values.rules }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: tidegauge-rules
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" $ | nindent 4 }}
data:
  rules.yaml: | {{- toYaml . | nindent 4 }}
{{- end }}
