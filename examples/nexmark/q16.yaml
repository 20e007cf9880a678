# Channel statistics: as q15, for each channel.
#
#   riffle run q16.yaml bid.jsonl
steps:
  - set:
      day: format_time(date_time, "%Y-%m-%d")
      rank: 'price < 10000 ? 1 : price < 1000000 ? 2 : 3'
  - aggregate:
      by: [channel, day]
      values:
        minute: max(format_time(date_time, "%H:%M"))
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
  - name: each channel has a row
    file: bid.jsonl
    want:
      - {channel: Apple, minute: "09:00", total_bids: 2, total_bidders: 1, rank1_bidders: 1, rank2_bidders: 0}
      - {channel: Google, rank3_bids: 1}
      - {channel: shop-7, rank2_auctions: 1}
      - {channel: shop-8, rank1_auctions: 1}
    summary: {rejected: 0}
