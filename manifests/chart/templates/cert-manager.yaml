{{- if eq .Values.certificates.source "cert-manager" }}
{{- if not .Values.certificates.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: tidegauge-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
# A long-lived CA that keeps its key, so that renewing either certificate leaves the other one valid.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tidegauge-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: tidegauge-ca
  secretName: tidegauge-ca
  duration: 87600h0m0s
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: tidegauge-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: tidegauge-ca
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  ca: {secretName: tidegauge-ca}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: tidegauge
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tidegauge.labels" . | nindent 4 }}
spec:
  secretName: {{ include "tidegauge.tlsSecret" . }}
  dnsNames:
    - tidegauge.{{ .Release.Namespace }}.svc
  usages: [digital signature, key encipherment, server auth]
  issuerRef: {{- .Values.certificates.issuerRef | default (dict "name" "tidegauge-ca") | toYaml | nindent 4 }}
{{- end }}
