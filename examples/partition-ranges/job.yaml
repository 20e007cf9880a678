# One file for each band of ages: up to 17, up to 64, and older.
#
#   riffle run job.yaml members.csv -o out/ --format csv
name: partition-ranges
steps:
  - partition: {by: age, upto: [17, 64]}
