# Who has borrowed from which shelf.
#
#   riffle run job.yaml loans.tsv --format tsv
name: distinct
steps:
  - distinct: [reader, shelf]
