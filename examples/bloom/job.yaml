# The sales of recalled lots.
#
#   riffle run job.yaml sales.csv --format csv
name: bloom
steps:
  - bloom: {value: lot, list: recalled.txt, rate: 0.001}
