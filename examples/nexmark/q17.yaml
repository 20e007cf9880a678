# Auction statistics: each auction's bids and prices of each day.
#
#   riffle run q17.yaml bid.jsonl
steps:
  - set:
      day: format_time(date_time, "%Y-%m-%d")
      rank: 'price < 10000 ? 1 : price < 1000000 ? 2 : 3'
  - aggregate:
      by: [auction, day]
      values:
        total_bids: count()
        rank1_bids: count_if(rank == 1)
        rank2_bids: count_if(rank == 2)
        rank3_bids: count_if(rank == 3)
        min_price: min(price)
        max_price: max(price)
        avg_price: avg(price)
        sum_price: sum(price)
output: {update: 1s}
tests:
  - name: each auction has a row
    file: bid.jsonl
    want:
      - {auction: 1007, total_bids: 3, rank2_bids: 1, min_price: 500, max_price: 3000000, sum_price: 3020500}
      - {auction: 1008, avg_price: 2000000}
      - {auction: 1009, rank1_bids: 1}
    summary: {rejected: 0}
