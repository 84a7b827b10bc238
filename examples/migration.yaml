# yaml-language-server: $schema=../schema/request.schema.json
# The same as: noderoll migrate workers-m5 workers-m7g --ratio 2 --canary 1 --soak 15m
apiVersion: noderoll.dev/v1
kind: CycleNodeRequest
metadata:
  name: to-graviton
spec:
  nodeGroupName: workers-m5
  migration:
    to: workers-m7g
    ratio: 2 # the new nodes are half the size
  cycleSettings:
    canary:
      nodes: 1
      soak: 15m
