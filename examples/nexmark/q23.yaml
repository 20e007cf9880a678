# Bids, people and auctions: each bid with its bidder, and with each auction in which that bidder sells.
#
#   riffle run q23.yaml auction=auction.jsonl bid=bid.jsonl person=person.jsonl
inputs: {bid: {time: date_time}, person: {time: date_time}, auction: {time: date_time}}
steps:
  - join: {left: {input: bid, key: bidder}, right: {input: person, key: id}, within: always}
  - join: {left: {key: bidder}, right: {input: auction, key: seller}, within: always}
  - select: [auction, price, name, {sells: auction_id}, item_name]
tests:
  - name: a bid also meets the auctions that its bidder opens later
    file: {auction: auction.jsonl, bid: bid.jsonl, person: person.jsonl}
    want:
      - {price: 500, name: Ben, sells: 1008}
      - {price: 3000000, name: Ben, sells: 1008}
      - {price: 20000, name: Cleo, sells: 1010}
      - {price: 2000000, name: Cleo, sells: 1010}
      - {price: 900, name: Cleo, sells: 1010}
    summary: {rejected: 0}
