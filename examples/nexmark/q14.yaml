# Calculation: bids in a range of prices, with their time of day and a count of letters.
#
#   riffle run q14.yaml bid.jsonl
steps:
  - set: {price: 0.908 * price, h: hour(date_time)}
  - filter: price > 1000000 && price < 50000000
  - select:
      - auction
      - bidder
      - price
      - bid_time_type: 'h >= 8 && h <= 18 ? "dayTime" : h <= 6 || h >= 20 ? "nightTime" : "otherTime"'
      - date_time
      - c_counts: len(extra) - len(replace(extra, "c", ""))
tests:
  - name: cheap bids are left out
    file: bid.jsonl
    want:
      - {price: 1816000, bid_time_type: dayTime, c_counts: 2}
      - {price: 2724000, bid_time_type: dayTime, c_counts: 0}
    summary: {rejected: 0}
