# Replaces a group's nodes in steps, and stops if errors rise, a page fires or an alarm goes off.
# The worker needs --prometheus-url and --alertmanager-url.
apiVersion: noderoll.dev/v1
kind: CycleNodeRequest
metadata:
  name: workers-gated
spec:
  nodeGroupName: workers
  cycleSettings:
    steps:
      - { nodes: 1, soak: 10m }
      - { nodes: 25%, soak: 30m }
      - { nodes: 50%, approve: true }
    gates:
      - { name: errors, prometheus: { query: 'job:errors:ratio5m', max: 0.01 }, failAfter: 3 }
      - { name: pages, alertmanager: { match: ['severity="page"'] } }
      - { name: latency, cloudWatch: { alarms: [checkout-p99] } }
    gateInterval: 30s
    onGateFailure: Pause
