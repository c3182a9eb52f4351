{{- /* Templates, because Helm never upgrades what is in a chart's crds folder. */}}
{{- $wanted := dict "tidegauge.dev" .Values.crds.tidegauge "zalando.org" .Values.crds.scalingSchedules "datadoghq.com" .Values.crds.datadogMetrics }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if get $wanted $crd.spec.group }}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
---
{{ merge $crd (dict "metadata" (dict "annotations" $kept "labels" (include "tidegauge.labels" $ | fromYaml))) | toYaml }}
{{- end }}
{{- end }}
