apiVersion: v1
kind: Service
metadata: {{- include "noderoll.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # A worker that is not ready is the one whose metrics are wanted.
  publishNotReadyAddresses: true
  selector: {{- include "noderoll.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: {{ .Values.metrics.port }}, targetPort: metrics }
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "noderoll.metadata" . | nindent 2 }}
  {{- with .Values.metrics.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "noderoll.selector" . | nindent 6 }}
  endpoints:
    # Temporal's metrics have a `namespace` label of their own.
    - { port: metrics, honorLabels: true }
{{- end }}
{{- if .Values.metrics.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "noderoll.metadata" . | nindent 2 }}
  {{- with .Values.metrics.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
