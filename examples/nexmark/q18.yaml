# Find last bid: each bidder's last bid on each auction.
#
#   riffle run q18.yaml bid.jsonl
steps:
  - top: {n: 1, by: [auction, bidder], order: time(date_time) desc}
output: {update: 1s}
tests:
  - name: a later bid takes the place of an earlier
    file: bid.jsonl
    want:
      - {auction: 1007, bidder: 2, price: 3000000}
      - {auction: 1007, bidder: 3}
      - {auction: 1008, bidder: 3}
      - {auction: 1009, bidder: 3}
    summary: {rejected: 0}
