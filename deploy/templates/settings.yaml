apiVersion: v1
kind: ConfigMap
metadata: {{- include "noderoll.metadata" . | nindent 2 }}
data:
  settings.yaml: {{ toYaml .Values.settings | quote }}
