# Average price for a category: the mean of its winning bids.
#
#   riffle run q4.yaml auction=auction.jsonl bid=bid.jsonl
inputs: {auction: {}, bid: {}}
steps:
  - join: {left: {input: auction, key: id}, right: {input: bid, key: auction}}
  - filter: time(bid_date_time) >= time(date_time) && time(bid_date_time) <= time(expires)
  - aggregate: {by: [id, category], values: {final: max(price)}}
  - aggregate: {by: category, values: {average: avg(final)}}
tests:
  - name: a bid after the auction has expired does not win
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {category: 10, average: 1010000}
      - {category: 11, average: 900}
    summary: {rejected: 0}
