# Who has borrowed from which shelf.
#
#   riffle run job.yaml loans.tsv --format tsv
name: distinct
steps:
  - distinct: [reader, shelf]
tests:
  - name: a second loan from a shelf adds no row
    records:
      - {reader: Noor, shelf: maps, day: 2026-02-02}
      - {reader: Noor, shelf: maps, day: 2026-02-09}
      - {reader: Emil, shelf: maps, day: 2026-02-09}
    want: [{reader: Emil}, {reader: Noor}]
