# Average price for a category: the mean of its auctions' highest bids.
#
#   riffle run q4.yaml auction=auction.jsonl bid=bid.jsonl
inputs: {auction: {time: date_time}, bid: {time: date_time}}
steps:
  - join:
      left: {input: auction, key: id}
      right: {input: bid, key: auction}
      within: [0s, 1h]    # the longest auction
  - filter: bid_date_time <= time(expires)
  - aggregate: {by: [id, category], values: {final: max(price)}}
  - aggregate: {by: category, values: {average: avg(final)}}
output: {update: 1s}
tests:
  - name: a bid after the auction has expired does not win
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {category: 10, average: 1010000}
      - {category: 11, average: 900}
    summary: {rejected: 0}
