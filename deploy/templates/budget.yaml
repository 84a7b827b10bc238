apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "noderoll.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A worker that cannot start must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "noderoll.selector" . | nindent 6 }}
