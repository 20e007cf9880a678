# Winning bids: as each auction expires, its highest bid, the earliest among equals.
#
#   riffle run q9.yaml auction=auction.jsonl bid=bid.jsonl
inputs: {auction: {time: date_time}, bid: {time: date_time}}
steps:
  - join:
      left: {input: auction, key: id}
      right: {input: bid, key: auction}
      within: [0s, 1h]    # the longest auction
      where: bid_date_time <= time(expires)
  - time: expires
  - window: 1s
  - top: {n: 1, by: id, order: [price desc, time(bid_date_time)]}
  - select: [id, item_name, seller, category, bidder, price, bid_date_time]
tests:
  - name: only bids in time can win
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {id: 1007, bidder: 3, price: 20000}
      - {id: 1008, bidder: 3, price: 2000000}
      - {id: 1009, bidder: 3, price: 900}
    summary: {rejected: 0}
