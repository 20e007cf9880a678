# Average price for a category: as each auction expires, the mean of its category's winning bids so far.
#
#   riffle run q4.yaml auction=auction.jsonl bid=bid.jsonl
inputs: {auction: {time: date_time}, bid: {time: date_time}}
steps:
  - join:
      left: {input: auction, key: id}
      right: {input: bid, key: auction}
      within: [0s, 1h]    # the longest auction
      where: bid_date_time <= time(expires)
  - time: expires
  - window: 1s
  - aggregate: {by: [id, category], values: {final: max(price)}}
  - window: none
  - running: {by: category, values: {average: avg(final)}}
  - select: [category, average]
tests:
  - name: a bid after the auction has expired does not win
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {category: 10, average: 20000}
      - {category: 10, average: 1010000}
      - {category: 11, average: 900}
    summary: {rejected: 0}
