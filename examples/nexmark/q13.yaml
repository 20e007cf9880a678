# Bounded side input join: each bid with a value from a table.
#
#   riffle run q13.yaml bid.jsonl
steps:
  - lookup: {file: side.csv, key: key, value: auction % 10000}
  - filter: value != null
  - select: [auction, bidder, price, date_time, value]
tests:
  - name: a bid with no row in the table is left out
    file: bid.jsonl
    want:
      - {auction: 1007, value: kitchen}
      - {auction: 1007, value: kitchen}
      - {auction: 1008, value: study}
      - {auction: 1007, value: kitchen}
    summary: {rejected: 0}
