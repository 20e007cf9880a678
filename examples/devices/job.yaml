# Devices that go offline for a minute and come back, each with the mean of its last ten readings.
#
#   riffle run job.yaml readings.jsonl --format csv
name: devices
input: {time: ts}
steps:
  - dedupe: {by: [device, seq], within: 1h}
  - running: {by: device, rows: 10, values: {mean: avg(celsius)}}
  - window: {size: 1m, empty: 1m}
  - aggregate: {by: device, values: {online: count() > 0, mean: last(mean)}}
  - window: none
  - running: {by: device, values: {changed: online != previous(online), last_mean: last(mean)}}
  - filter: changed
  - select: [{at: window_end}, device, online, {mean: 'round(last_mean, 2)'}]
tests:
  - name: a reading that comes twice counts once
    records:
      - {ts: 2026-03-01T10:00:10Z, device: attic, seq: 1, celsius: 10}
      - {ts: 2026-03-01T10:00:20Z, device: attic, seq: 2, celsius: 20}
      - {ts: 2026-03-01T10:00:20Z, device: attic, seq: 2, celsius: 20}
    want: [{online: true, mean: 15}]
  - name: a device goes offline once, and a repeated reading does not bring it back
    live: true
    records:
      - {ts: 2026-03-01T10:00:10Z, device: attic, seq: 1, celsius: 10}
      - {ts: 2026-03-01T10:03:10Z, device: attic, seq: 1, celsius: 10}
      - {ts: 2026-03-01T10:05:10Z, device: attic, seq: 2, celsius: 20}
    want:
      - {at: 2026-03-01T10:01:00Z, online: true, mean: 10}
      - {at: 2026-03-01T10:02:00Z, online: false, mean: 10}
      - {at: 2026-03-01T10:06:00Z, online: true, mean: 15}
