# Bidding statistics: bids, bidders and auctions of each day, in three ranks of price.
#
#   riffle run q15.yaml bid.jsonl
steps:
  - set:
      day: format_time(date_time, "%Y-%m-%d")
      rank: 'price < 10000 ? 1 : price < 1000000 ? 2 : 3'
  - aggregate:
      by: day
      values:
        total_bids: count()
        rank1_bids: count_if(rank == 1)
        rank2_bids: count_if(rank == 2)
        rank3_bids: count_if(rank == 3)
        total_bidders: count_distinct(bidder)
        rank1_bidders: 'count_distinct(rank == 1 ? bidder : null)'
        rank2_bidders: 'count_distinct(rank == 2 ? bidder : null)'
        rank3_bidders: 'count_distinct(rank == 3 ? bidder : null)'
        total_auctions: count_distinct(auction)
        rank1_auctions: 'count_distinct(rank == 1 ? auction : null)'
        rank2_auctions: 'count_distinct(rank == 2 ? auction : null)'
        rank3_auctions: 'count_distinct(rank == 3 ? auction : null)'
output: {update: 1s}
tests:
  - name: a bidder counts once in each rank
    file: bid.jsonl
    want:
      - {day: 2026-04-01, total_bids: 5, rank1_bids: 2, rank2_bids: 1, total_bidders: 2, rank2_bidders: 1, total_auctions: 3, rank3_auctions: 2}
    summary: {rejected: 0}
