# yaml-language-server: $schema=../schema/request.schema.json
# Templates as Cyclops keeps them. Under atlassian.com/v1 they have Cyclops' defaults.
apiVersion: atlassian.com/v1
kind: NodeGroup
metadata:
  name: builds
spec:
  nodeGroupsList: [builds-a, builds-b]
  nodeSelector:
    matchExpressions:
      - key: pool
        operator: In
        values: [builds]
  cycleSettings:
    method: Wait # pods annotated do-not-disrupt end by themselves first
    concurrency: 2
    cyclingTimeout: 6h
    ignoreNamespaces: [monitoring]
---
apiVersion: atlassian.com/v1
kind: NodeGroup
metadata:
  name: databases
spec:
  nodeGroupName: databases
  nodeSelector:
    matchLabels:
      pool: databases
  cycleSettings:
    method: Drain
    concurrency: 0 # parked: skipped with a message
