# An alert for each service whose error rate is above 5%, or that is silent, for three minutes in a row.
#
#   riffle run job.yaml requests.jsonl --format csv
name: error-alert
input: {time: ts}
steps:
  - window: {size: 1m, empty: 3m}
  - aggregate: {by: service, values: {requests: count(), error_rate: avg(status >= 500)}}
  - window: none
  - running: {by: service, rows: 3, values: {firing: count_if(requests == 0 || error_rate > 0.05) == 3}}
  - running: {by: service, values: {was_firing: previous(firing) ?? false}}
  - filter: firing != was_firing
  - select: [{at: window_end}, service, firing, requests, error_rate]
tests:
  - name: it fires once after three bad minutes, and resolves once
    records:
      - {ts: 2026-03-01T10:00:10Z, service: api, status: 500}
      - {ts: 2026-03-01T10:01:10Z, service: api, status: 500}
      - {ts: 2026-03-01T10:02:10Z, service: api, status: 500}
      - {ts: 2026-03-01T10:03:10Z, service: api, status: 500}
      - {ts: 2026-03-01T10:04:10Z, service: api, status: 200}
      - {ts: 2026-03-01T10:05:10Z, service: api, status: 200}
    want:
      - {at: 2026-03-01T10:03:00Z, firing: true}
      - {at: 2026-03-01T10:05:00Z, firing: false}
  - name: a good minute starts the count anew
    records:
      - {ts: 2026-03-01T10:00:10Z, service: api, status: 500}
      - {ts: 2026-03-01T10:01:10Z, service: api, status: 500}
      - {ts: 2026-03-01T10:02:10Z, service: api, status: 200}
      - {ts: 2026-03-01T10:03:10Z, service: api, status: 500}
    want: []
  - name: a long silence is one alert
    live: true
    records:
      - {ts: 2026-03-01T10:00:10Z, service: api, status: 200}
      - {ts: 2026-03-01T10:20:10Z, service: api, status: 200}
    want:
      - {at: 2026-03-01T10:04:00Z, firing: true, requests: 0, error_rate: null}
      - {at: 2026-03-01T10:21:00Z, firing: false, requests: 1}
