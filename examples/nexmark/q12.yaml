# Processing time windows: how many bids of each bidder arrived in each 10 seconds. With no `time`,
# a live record has the time at which the server stored it.
#
#   riffle serve q12.yaml
steps:
  - window: 10s
  - aggregate: {by: bidder, values: {bid_count: count()}}
tests:
  - name: bids that arrive together share a window
    file: bid.jsonl
    live: true
    want:
      - {bidder: 2, bid_count: 2}
      - {bidder: 3, bid_count: 3}
    summary: {rejected: 0}
