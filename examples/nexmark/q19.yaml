# Auction top 10: each auction's highest bids.
#
#   riffle run q19.yaml bid.jsonl
steps:
  - top: {n: 10, by: auction, order: price desc, rank: rank_number}
output: {update: 1s}
tests:
  - name: each auction ranks its own bids
    file: bid.jsonl
    want:
      - {auction: 1007, price: 3000000, rank_number: 1}
      - {auction: 1007, price: 20000, rank_number: 2}
      - {auction: 1007, price: 500, rank_number: 3}
      - {auction: 1008, rank_number: 1}
      - {auction: 1009, rank_number: 1}
    summary: {rejected: 0}
