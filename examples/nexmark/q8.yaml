# Monitor new users: who opened an auction in the 10 seconds in which they signed up.
#
#   riffle run q8.yaml auction=auction.jsonl person=person.jsonl
inputs: {person: {time: date_time}, auction: {time: date_time}}
steps:
  - window: 10s
  - join: {left: {input: person, key: id}, right: {input: auction, key: seller}, type: semi}
  - select: [id, name, window_start]
tests:
  - name: two auctions give one row, and one in a later window none
    file: {auction: auction.jsonl, person: person.jsonl}
    want:
      - {id: 1, name: Ada, window_start: 2026-04-01T09:00:00Z}
      - {id: 2, name: Ben}
    summary: {rejected: 0}
