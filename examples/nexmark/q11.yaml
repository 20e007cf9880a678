# User sessions: how many bids a bidder made with less than 10 seconds between them.
#
#   riffle run q11.yaml bid.jsonl
input: {time: date_time}
steps:
  - window: {gap: 10s}
  - aggregate: {by: bidder, values: {bid_count: count()}}
tests:
  - name: a pause of 12 seconds starts a new session
    file: bid.jsonl
    live: true
    want:
      - {window_start: 2026-04-01T09:00:01Z, window_end: 2026-04-01T09:00:11Z, bidder: 2, bid_count: 1}
      - {window_start: 2026-04-01T09:00:03Z, window_end: 2026-04-01T09:00:15Z, bidder: 3, bid_count: 2}
      - {window_start: 2026-04-01T09:00:13Z, window_end: 2026-04-01T09:00:23Z, bidder: 2, bid_count: 1}
      - {window_start: 2026-04-01T09:00:17Z, window_end: 2026-04-01T09:00:27Z, bidder: 3, bid_count: 1}
    summary: {rejected: 0}
