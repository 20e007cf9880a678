# Log to file system: with `-o out/`, one file for each minute.
#
#   riffle run q10.yaml bid.jsonl -o out/
steps:
  - partition: {by: 'format_time(date_time, "%Y-%m-%d_%H-%M")'}
tests:
  - name: a bid goes to its minute
    records: [{price: 1, date_time: 2026-04-01T09:00:59Z}, {price: 2, date_time: 2026-04-01T09:01:00Z}]
    want:
      - {partition: 2026-04-01_09-00, price: 1}
      - {partition: 2026-04-01_09-01, price: 2}
    summary: {rejected: 0}
