# yaml-language-server: $schema=../schema/rollout.schema.json
# For `noderoll rollout -f`. Each cluster has its own worker, and all of them use one Temporal namespace.
apiVersion: noderoll.dev/v1
kind: Rollout
metadata:
  name: january-image
spec:
  request:
    nodeGroupName: workers
    onlyStale: true
    cycleSettings:
      concurrency: 10%
      gates:
        - { name: latency, cloudWatch: { alarms: [checkout-p99] }, failAfter: 3 }
  stages:
    - name: staging
      clusters: [staging]
      soak: 24h
    - name: production
      clusters:
        - eu
        - us
        - { name: ap, nodeGroupsList: [workers-a, workers-b] }
      concurrency: 2
      approve: true
