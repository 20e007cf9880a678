# Hot items: the auctions with the most bids in the last 10 seconds, every 2 seconds.
#
#   riffle run q5.yaml bid.jsonl
input: {time: date_time}
steps:
  - window: {size: 10s, every: 2s}
  - aggregate: {by: auction, values: {num: count()}}
  - top: {n: 1, order: num desc, ties: true}
tests:
  - name: auctions that tie are all hot
    file: bid.jsonl
    live: true
    want:
      - {window_end: 2026-04-01T09:00:02Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:04Z, auction: 1007, num: 2}
      - {window_end: 2026-04-01T09:00:06Z, auction: 1007, num: 2}
      - {window_end: 2026-04-01T09:00:08Z, auction: 1007, num: 2}
      - {window_end: 2026-04-01T09:00:10Z, auction: 1007, num: 2}
      - {window_end: 2026-04-01T09:00:12Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:12Z, auction: 1008, num: 1}
      - {window_end: 2026-04-01T09:00:14Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:14Z, auction: 1008, num: 1}
      - {window_end: 2026-04-01T09:00:16Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:18Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:18Z, auction: 1009, num: 1}
      - {window_end: 2026-04-01T09:00:20Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:20Z, auction: 1009, num: 1}
      - {window_end: 2026-04-01T09:00:22Z, auction: 1007, num: 1}
      - {window_end: 2026-04-01T09:00:22Z, auction: 1009, num: 1}
      - {window_end: 2026-04-01T09:00:24Z, auction: 1009, num: 1}
      - {window_end: 2026-04-01T09:00:26Z, auction: 1009, num: 1}
    summary: {rejected: 0}
