# Expand bid with auction: the bids in category 10, each with its auction.
#
#   riffle run q20.yaml auction=auction.jsonl bid=bid.jsonl
inputs:
  bid: {time: date_time}
  auction: {time: date_time, steps: [{filter: category == 10}]}
steps:
  - join: {left: {input: bid, key: auction}, right: {input: auction, key: id}, within: always}
tests:
  - name: other categories are left out
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {price: 500, item_name: kettle, auction_date_time: 2026-04-01T09:00:00Z}
      - {price: 20000, item_name: kettle}
      - {price: 2000000, item_name: lamp}
      - {price: 3000000, item_name: kettle}
    summary: {rejected: 0}
