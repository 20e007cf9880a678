# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: each alert fires for the sick job or node, and none for the well
    interval: 1m
    input_series:
      - {series: 'riffle_build_info{instance="a"}', values: 1x30}
      - {series: 'riffle_node_ready{instance="a"}', values: 1x30}
      - {series: 'riffle_node_ready{instance="b"}', values: 0x30}
      - {series: 'riffle_job_failed{job_name="well"}', values: 0x30}
      - {series: 'riffle_job_failed{job_name="dead",instance="a"}', values: 1x30}
      - {series: 'riffle_job_failed{job_name="dead",instance="b"}', values: 1x30}
      - {series: 'riffle_job_held_up{job_name="well"}', values: 0x30}
      - {series: 'riffle_job_held_up{job_name="sick"}', values: 1x30}
      - {series: 'riffle_tasks_unowned{job_name="well",role="map"}', values: 0x30}
      - {series: 'riffle_tasks_unowned{job_name="dead",role="map"}', values: 4x30}
      - {series: 'riffle_tasks_unowned{job_name="sick",role="map"}', values: 4x30}
      - {series: 'riffle_lane_lag_seconds{job_name="well",lane="0"}', values: 2x30}
      - {series: 'riffle_lane_lag_seconds{job_name="sick",lane="0"}', values: 0+60x30}
      - {series: 'riffle_input_bytes{job_name="well"}', values: 10x30}
      - {series: 'riffle_input_bytes{job_name="sick"}', values: 90x30}
      - {series: 'riffle_input_limit_bytes{job_name="well"}', values: 100x30}
      - {series: 'riffle_input_limit_bytes{job_name="sick"}', values: 100x30}
      - {series: 'riffle_records_read_total{job_name="well"}', values: 0+1000x30}
      - {series: 'riffle_records_read_total{job_name="sick"}', values: 0+1000x30}
      - {series: 'riffle_records_rejected_total{job_name="well"}', values: 0+1x30}
      - {series: 'riffle_records_rejected_total{job_name="sick"}', values: 0+8x30}
      - {series: 'riffle_records_late_total{job_name="well"}', values: 0x30}
      - {series: 'riffle_records_late_total{job_name="sick"}', values: 0+8x30}
    promql_expr_test:
      - expr: count by (alertname, job_name, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="RiffleNodeCutOff",instance="b"}', value: 1}
          - {labels: '{alertname="RiffleJobStopped",job_name="dead"}', value: 1}
          - {labels: '{alertname="RiffleJobHeldUp",job_name="sick"}', value: 1}
          - {labels: '{alertname="RiffleTasksHaveNoNode",job_name="sick"}', value: 1}
          - {labels: '{alertname="RiffleFallingBehind",job_name="sick"}', value: 1}
          - {labels: '{alertname="RiffleInputNearlyFull",job_name="sick"}', value: 1}
          - {labels: '{alertname="RiffleManyRejects",job_name="sick"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="RiffleNoNodes"}', value: 1}
