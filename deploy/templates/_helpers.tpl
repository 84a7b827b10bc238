{{- define "noderoll.name" -}}
{{ ternary .Release.Name (printf "%s-noderoll" .Release.Name) (contains "noderoll" .Release.Name) }}
{{- end }}

{{- define "noderoll.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (include "noderoll.name" .) }}
{{- end }}

{{/* A drain knows the worker's pods by this name, and evicts them last. */}}
{{- define "noderoll.selector" -}}
app.kubernetes.io/name: noderoll
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "noderoll.labels" -}}
{{ include "noderoll.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "noderoll.metadata" -}}
name: {{ include "noderoll.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "noderoll.labels" . | nindent 2 }}
{{- end }}
