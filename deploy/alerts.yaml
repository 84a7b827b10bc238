# Prometheus rules for noderoll. docs/runbook.md has a section for each.
# Every worker reports the same gauges, so the rules take their maximum. Counters are summed.
groups:
  - name: noderoll
    rules:
      - alert: NoderollNoWorker
        expr: absent(noderoll_worker_ready == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No noderoll worker is ready, so nodes that AWS takes are not drained.
      - alert: NoderollTemporalUnreachable
        expr: max without (instance, pod) (noderoll_temporal_up) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker reaches Temporal. Hooks are kept alive, and only nodes with a near deadline are drained.
      - alert: NoderollHookRunningOut
        expr: max without (instance, pod) (noderoll_hook_seconds_left) < 600
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.node }} is let go in {{ $value | humanizeDuration }}, drained or not.'
      - alert: NoderollHeartbeatsFailing
        expr: sum without (instance, pod) (increase(noderoll_hook_heartbeats_total{result="failed"}[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Heartbeats for lifecycle hooks keep failing, so the hooks may expire.
      - alert: NoderollNodeBlocked
        expr: max without (instance, pod) (noderoll_node_blocked) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.node }} has been blocked for 30 minutes{{ with $labels.budget }} by budget {{ . }}{{ end }}.'
      - alert: NoderollCycleFailed
        expr: time() - max without (instance, pod) (noderoll_cycle_failed_timestamp_seconds) < 3600
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.cycle }} has failed, or was terminated.'
      - alert: NoderollRollback
        expr: time() - max without (instance, pod, phase) (noderoll_rollback_timestamp_seconds) < 3600
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.cycle }} has started. Its groups stay pinned until somebody lifts that.'
      - alert: NoderollCyclePaused
        expr: max without (instance, pod) (noderoll_cycle_paused) > 0
        for: 12h
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.cycle }} has been paused for 12 hours, and may hold cordons and extra instances.'
      - alert: NoderollGateHolding
        expr: max without (instance, pod, verdict) (noderoll_gate{verdict=~"fail|cannot-tell"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Gate {{ $labels.gate }} has held {{ $labels.cycle }} for 15 minutes.'
      - alert: NoderollRolloutHeld
        expr: max without (instance, pod) (noderoll_rollout_waiting{reason=~"failed|changed|no-worker|unreadable|gate"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.rollout }} has waited for cluster {{ $labels.member }} for 15 minutes: {{ $labels.reason }}.'
      - alert: NoderollScheduleHalted
        expr: max without (instance, pod) (noderoll_stale_nodes{state="halted"}) >= 0
        labels: { severity: warning }
        annotations:
          summary: 'The schedule has given up on {{ $labels.nodegroup }}, which has {{ $value }} stale nodes.'
      - alert: NoderollBrokenNodesLeft
        expr: max without (instance, pod) (noderoll_broken_nodes{state=~"stopped|halted"}) > 0
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.nodegroup }} has {{ $value }} broken nodes, and the schedule has {{ $labels.state }}.'
      - alert: NoderollWorkflowStalled
        expr: min without (instance, pod) (noderoll_workflows_unanswered) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} running workflows do not answer.'
      - alert: NoderollAwsDenied
        expr: sum without (instance, pod) (increase(noderoll_aws_calls_total{result=~"AccessDenied.*|UnauthorizedOperation"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'AWS denies {{ $labels.action }}.'
      - alert: NoderollNotificationsFailing
        expr: sum without (instance, pod) (increase(noderoll_notifications_total{result="failed"}[15m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Notifications by {{ $labels.channel }} fail.'
