# The trees of two surveys, tallest first.
#
#   riffle run job.yaml east.csv west.csv --format csv
name: sort
steps:
  - sort: [metres desc, tree]
tests:
  - name: ties go by name, and a tree with no height comes last
    records: [{tree: yew}, {tree: oak, metres: 24}, {tree: ash, metres: 24}, {tree: fir, metres: 41}]
    want: [{tree: fir}, {tree: ash}, {tree: oak}, {tree: yew}]
