# The sales of recalled lots.
#
#   riffle run job.yaml sales.csv --format csv
name: bloom
steps:
  - bloom: {value: lot, list: recalled.txt, rate: 0.001}
tests:
  - name: only a recalled lot passes
    records: [{receipt: 1, lot: L-0417}, {receipt: 2, lot: L-0418}, {receipt: 3}]
    want: [{receipt: 1}]
