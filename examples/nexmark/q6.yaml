# Average selling price by seller: the mean of the winning bids of each seller's last 10 auctions.
#
#   riffle run q6.yaml auction=auction.jsonl bid=bid.jsonl
inputs: {auction: {}, bid: {}}
steps:
  - join: {left: {input: auction, key: id}, right: {input: bid, key: auction}}
  - filter: time(bid_date_time) >= time(date_time) && time(bid_date_time) <= time(expires)
  - aggregate: {by: [id, seller, {closed: time(expires)}], values: {final: max(price)}}
  - top: {n: 10, by: seller, order: closed desc}
  - aggregate: {by: seller, values: {average: avg(final)}}
tests:
  - name: a seller with no bids has no row
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {seller: 1, average: 10450}
      - {seller: 2, average: 2000000}
    summary: {rejected: 0}
