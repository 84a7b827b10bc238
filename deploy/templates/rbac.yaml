{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "noderoll.serviceAccount" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "noderoll.labels" . | nindent 4 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $without := .Values.rbac.without }}
{{- if ne (toString .Values.settings.serveCyclops) "true" }}
{{- $without = append $without "cyclops" }}
{{- end }}
{{- if not .Values.settings.deleteRequestsAfter }}
{{- $without = append $without "expiry" }}
{{- end }}
{{- $surgeIn := .Values.rbac.podSurge }}
{{- if or (eq (toString .Values.settings.podSurge) "true") (eq (toString $surgeIn) "true") }}
{{- $surgeIn = list "" }}
{{- end }}

{{- /* The rules of each namespace. Those under "" hold in all of them. */}}
{{- $scopes := dict }}
{{- range (.Files.Get "rules.yaml" | fromYamlArray) }}
{{- if not (has .feature $without) }}
{{- $rule := dict "apiGroups" (list .group) "resources" (list .resource) "verbs" .verbs }}
{{- range $namespace := ternary ($surgeIn | default list) (list (.namespace | default "")) (eq .feature "podSurge") }}
{{- $_ := set $scopes $namespace (append (get $scopes $namespace | default list) $rule) }}
{{- end }}
{{- end }}
{{- end }}
{{- range .Values.rbac.secrets }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list .name) "verbs" (list "get") }}
{{- $_ := set $scopes .namespace (append (get $scopes .namespace | default list) $rule) }}
{{- end }}

{{- range $namespace, $rules := $scopes }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" (include "noderoll.name" $) "labels" (include "noderoll.labels" $ | fromYaml) }}
{{- if $namespace }}
{{- $_ := set $metadata "namespace" $namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "noderoll.serviceAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
