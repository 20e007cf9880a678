# Visitors on each of Lisbon's days.
#
#   riffle run job.yaml visits.jsonl --format csv
name: per-period
input: {time: at}
steps:
  - window: {size: 1d, zone: Europe/Lisbon}
  - aggregate: {values: {groups: count(), people: sum(people)}}
tests:
  - name: a summer day ends at 23:00 UTC
    records:
      - {at: 2026-06-05T22:59:59Z, people: 2}
      - {at: 2026-06-05T23:00:00Z, people: 3}
    want:
      - {window_start: 2026-06-05T00:00:00+01:00, people: 2}
      - {window_start: 2026-06-06T00:00:00+01:00, people: 3}
