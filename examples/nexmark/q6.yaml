# Average selling price by seller: as each auction expires, the mean of its seller's last 10 winning bids.
#
#   riffle run q6.yaml auction=auction.jsonl bid=bid.jsonl
inputs: {auction: {time: date_time}, bid: {time: date_time}}
steps:
  - join:
      left: {input: auction, key: id}
      right: {input: bid, key: auction}
      within: [0s, 1h]    # the longest auction
      where: bid_date_time <= time(expires)
  - time: expires
  - window: 1s
  - aggregate: {by: [{closed: time(expires)}, id, seller], values: {final: max(price)}}
  - window: none
  - running: {by: seller, rows: 10, values: {average: avg(final)}}
  - select: [seller, average]
tests:
  - name: an auction with no bids has no row
    file: {auction: auction.jsonl, bid: bid.jsonl}
    want:
      - {seller: 1, average: 20000}
      - {seller: 1, average: 10450}
      - {seller: 2, average: 2000000}
    summary: {rejected: 0}
  - name: the eleventh sale takes the place of the first
    live: true
    records:
      auction:
        - {id: 1, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:11Z}
        - {id: 2, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:12Z}
        - {id: 3, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:13Z}
        - {id: 4, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:14Z}
        - {id: 5, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:15Z}
        - {id: 6, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:16Z}
        - {id: 7, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:17Z}
        - {id: 8, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:18Z}
        - {id: 9, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:19Z}
        - {id: 10, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:20Z}
        - {id: 11, seller: 1, date_time: 2026-04-01T09:00:00Z, expires: 2026-04-01T09:00:21Z}
      bid:
        - {auction: 1, price: 10, date_time: 2026-04-01T09:00:01Z}
        - {auction: 2, price: 20, date_time: 2026-04-01T09:00:01Z}
        - {auction: 3, price: 30, date_time: 2026-04-01T09:00:01Z}
        - {auction: 4, price: 40, date_time: 2026-04-01T09:00:01Z}
        - {auction: 5, price: 50, date_time: 2026-04-01T09:00:01Z}
        - {auction: 6, price: 60, date_time: 2026-04-01T09:00:01Z}
        - {auction: 7, price: 70, date_time: 2026-04-01T09:00:01Z}
        - {auction: 8, price: 80, date_time: 2026-04-01T09:00:01Z}
        - {auction: 9, price: 90, date_time: 2026-04-01T09:00:01Z}
        - {auction: 10, price: 100, date_time: 2026-04-01T09:00:01Z}
        - {auction: 11, price: 110, date_time: 2026-04-01T09:00:01Z}
    want: [{average: 10}, {average: 15}, {average: 20}, {average: 25}, {average: 30}, {average: 35}, {average: 40}, {average: 45}, {average: 50}, {average: 55}, {average: 65}]
