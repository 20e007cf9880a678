# The three most visited pages of each minute.
#
#   riffle run job.yaml hits.jsonl --format csv
name: top-pages
input:
  time: ts
steps:
  - filter: status < 400
  - window: 1m
  - aggregate:
      by: [url]
      values:
        hits: count()
        visitors: count_distinct(user)
  - top: {n: 3, order: hits desc}
tests:
  - name: errors are not counted
    records:
      - {ts: 2026-03-01T10:00:01Z, url: /, user: ann, status: 200}
      - {ts: 2026-03-01T10:00:02Z, url: /, user: bo, status: 500}
    want: [{url: /, hits: 1, visitors: 1}]
  - name: a live hit is late once its minute has been over for 5 seconds
    live: true
    records:
      - {ts: 2026-03-01T10:01:04Z, url: /, user: ann, status: 200}
      - {ts: 2026-03-01T10:00:58Z, url: /shop, user: bo, status: 200}
      - {ts: 2026-03-01T10:01:05Z, url: /, user: ann, status: 200}
      - {ts: 2026-03-01T10:00:59Z, url: /shop, user: cy, status: 200}
    want: [{url: /shop, hits: 1}, {url: /, hits: 2}]
    summary: {late: 1}
