# The trees of two surveys, tallest first.
#
#   riffle run job.yaml east.csv west.csv --format csv
name: sort
steps:
  - sort: [metres desc, tree]
