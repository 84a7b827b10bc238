# yaml-language-server: $schema=../schema/schedule.schema.json
# For `noderoll schedule apply -f`, or for `kubectl apply -f` once deploy/crds is installed.
apiVersion: noderoll.dev/v1
kind: Schedule
metadata:
  name: nightly
spec:
  selector:
    matchLabels:
      fleet: main
  windows: ['0 22 * * 1-5 for 6h in Europe/Berlin']
  budget: 10%
  canary: 1
  soak: 10m
  maxAge: 720h
  replaceUnhealthy: true
---
# yaml-language-server: $schema=../schema/request.schema.json
apiVersion: noderoll.dev/v1
kind: NodeGroup
metadata:
  name: workers
  labels:
    fleet: main
spec:
  nodeGroupName: workers
  cycleSettings:
    concurrency: 2
