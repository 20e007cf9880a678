# Local item suggestion: who in three states sells in category 10.
#
#   riffle run q3.yaml auction=auction.jsonl person=person.jsonl
inputs:
  auction: {time: date_time, steps: [{filter: category == 10}]}
  person: {time: date_time, steps: [{filter: 'upper(state) in ["OR", "ID", "CA"]'}]}
steps:
  - join: {left: {input: auction, key: seller}, right: {input: person, key: id}, within: always}
  - select: [name, city, state, id]
tests:
  - name: both the state and the category must fit
    file: {auction: auction.jsonl, person: person.jsonl}
    want:
      - {name: Ada, city: Salem, state: OR, id: 1007}
    summary: {rejected: 0}
