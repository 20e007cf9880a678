# One file for each year in which members joined.
#
#   riffle run job.yaml members.csv -o out/ --format csv
name: partition
steps:
  - partition: {by: year(joined)}
