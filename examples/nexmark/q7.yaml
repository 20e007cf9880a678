# Highest bid: the best bids of each 10 seconds.
#
#   riffle run q7.yaml bid.jsonl
input: {time: date_time}
steps:
  - window: 10s
  - top: {n: 1, order: price desc, ties: true}
  - select: [auction, price, bidder, date_time]
tests:
  - name: each window has its best bid
    file: bid.jsonl
    live: true
    want:
      - {auction: 1008, price: 2000000, bidder: 3}
      - {auction: 1007, price: 3000000, bidder: 2}
    summary: {rejected: 0}
