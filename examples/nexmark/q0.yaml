# Pass through: every bid.
#
#   riffle run q0.yaml bid.jsonl
steps:
  - select: [auction, bidder, price, date_time]
tests:
  - name: bids keep their order
    file: bid.jsonl
    want:
      - {auction: 1007, bidder: 2, price: 500, date_time: 2026-04-01T09:00:01Z}
      - {price: 20000}
      - {price: 2000000}
      - {price: 3000000}
      - {price: 900}
    summary: {rejected: 0}
