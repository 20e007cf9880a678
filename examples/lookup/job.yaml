# Passengers on each line of a ferry company, whose trips name only their pier.
#
#   riffle run job.yaml trips.jsonl --format csv
name: lookup
steps:
  - lookup: {file: piers.csv, key: code, value: pier}
  - aggregate: {by: line, values: {passengers: sum(passengers)}}
tests:
  - name: a pier that the table lacks is on no line
    records: [{pier: MKT, passengers: 5}, {pier: NEW, passengers: 2}]
    want: [{line: null, passengers: 2}, {line: harbour, passengers: 5}]
