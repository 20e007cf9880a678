# Selection: the bids on some auctions.
#
#   riffle run q2.yaml bid.jsonl
steps:
  - filter: auction in [1007, 1020, 2001, 2019, 2087]
  - select: [auction, price]
tests:
  - name: other auctions are left out
    file: bid.jsonl
    want:
      - {auction: 1007, price: 500}
      - {auction: 1007, price: 20000}
      - {auction: 1007, price: 3000000}
    summary: {rejected: 0}
