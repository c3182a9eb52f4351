{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tidegauge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tidegauge.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports:
        - {protocol: TCP, port: {{ include "tidegauge.port" . }}}
      {{- with .Values.networkPolicy.apiFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    - ports:
        - {protocol: TCP, port: {{ include "tidegauge.metricsPort" . }}}
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
