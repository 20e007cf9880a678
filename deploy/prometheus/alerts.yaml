# Every node reports on every job, so these take the max over nodes, never the sum.
groups:
  - name: riffle
    rules:
      - alert: RiffleNoNodes
        expr: absent(riffle_build_info)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No Riffle node answers, so no other alert here can fire.
      - alert: RiffleNodeCutOff
        expr: riffle_node_ready == 0 or riffle_status_up == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot use JetStream; its log says why."
      - alert: RiffleJobStopped
        expr: max by (job_name) (riffle_job_failed) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has stopped; `riffle status` gives the cause."
      - alert: RiffleJobHeldUp
        expr: max by (job_name) (riffle_job_held_up) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} is held up by full storage or a task that keeps failing."
      - alert: RiffleTasksHaveNoNode
        expr: max by (job_name, role) (riffle_tasks_unowned) > 0 unless on (job_name) riffle_job_failed == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job_name }} has tasks that no {{ $labels.role }}node runs."
      - alert: RiffleFallingBehind
        expr: max by (job_name) (riffle_lane_lag_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has input that has waited for over a minute."
      - alert: RiffleInputNearlyFull
        expr: max by (job_name) (riffle_input_bytes / riffle_input_limit_bytes) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job_name }} has nearly filled its input; senders that wait for no ack will lose records."
      - alert: RiffleManyRejects
        expr: >-
          max by (job_name) (rate(riffle_records_rejected_total[10m]) + rate(riffle_records_late_total[10m]))
          / max by (job_name) (rate(riffle_records_read_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the records of {{ $labels.job_name }} are rejected or late; `riffle rejects` prints them."
