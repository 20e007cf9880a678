# Currency conversion: each bid in euros.
#
#   riffle run q1.yaml bid.jsonl
steps:
  - select: [auction, bidder, {price: 0.908 * price}, date_time]
tests:
  - name: decimals are exact
    file: bid.jsonl
    want:
      - {price: 454}
      - {price: 18160}
      - {price: 1816000}
      - {price: 2724000}
      - {price: 817.2}
    summary: {rejected: 0}
