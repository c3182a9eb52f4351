{{- if .Values.apiServices.create }}
{{- range include "tidegauge.apis" . | fromYamlArray }}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: {{ .version }}.{{ .group }}
  labels: {{- include "tidegauge.labels" $ | nindent 4 }}
  {{- if eq $.Values.certificates.source "cert-manager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/tidegauge
  {{- end }}
spec:
  group: {{ .group }}
  version: {{ .version }}
  groupPriorityMinimum: 100
  versionPriority: {{ .priority }}
  service:
    name: tidegauge
    namespace: {{ $.Release.Namespace | quote }}
    port: {{ $.Values.service.port }}
  {{- if eq $.Values.certificates.source "secret" }}
  caBundle: {{ required "certificates.source=secret needs certificates.caBundle" $.Values.certificates.caBundle | b64enc }}
  {{- end }}
{{- end }}
{{- end }}
