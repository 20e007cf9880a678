# One file for each band of ages: up to 17, up to 64, and older.
#
#   riffle run job.yaml members.csv -o out/ --format csv
name: partition-ranges
steps:
  - partition: {by: age, upto: [17, 64]}
tests:
  - name: a bound belongs to the band below it
    records: [{age: 17}, {age: 18}, {age: 65}]
    want: [{partition: part-00000}, {partition: part-00001}, {partition: part-00002}]
