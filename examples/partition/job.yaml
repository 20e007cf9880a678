# One file for each year in which members joined.
#
#   riffle run job.yaml members.csv -o out/ --format csv
name: partition
steps:
  - partition: {by: year(joined)}
tests:
  - name: a member with no date goes to the output null
    records: [{name: Asha, joined: 2024-12-31}, {name: Bruno}]
    want: [{partition: "2024"}, {partition: "null"}]
