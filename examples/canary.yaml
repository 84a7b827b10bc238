# yaml-language-server: $schema=../schema/request.schema.json
# A careful roll of a large pool: one node first, then a zone at a time.
apiVersion: noderoll.dev/v1
kind: CycleNodeRequest
metadata:
  name: new-image
spec:
  nodeGroupName: workers
  selector:
    matchLabels:
      role: workers
  cycleSettings:
    canary:
      nodes: 1
      soak: 10m # without this, the rest wait for `noderoll resume`
    concurrency: 10%
    maxSurge: 20% # the next replacements boot while these nodes drain
    order: ZoneByZone
    failureTolerance: 1
    cyclingTimeout: 45m
