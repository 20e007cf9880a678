# Each shop's takings by the minute. publish/ and sales.sh feed it, and read/ prints its results.
#
#   riffle serve sales.yaml
name: sales
input: {time: ts}
steps:
  - window: 1m
  - aggregate: {by: shop, values: {sales: count(), total: sum(amount)}}
tests:
  - name: each shop has a total for each minute
    records:
      - {ts: 2026-05-04T09:00:10Z, shop: Quay, amount: 3}
      - {ts: 2026-05-04T09:00:50Z, shop: Quay, amount: 4}
      - {ts: 2026-05-04T09:01:00Z, shop: Quay, amount: 1}
    want:
      - {window_start: 2026-05-04T09:00:00Z, shop: Quay, sales: 2, total: 7}
      - {window_start: 2026-05-04T09:01:00Z, shop: Quay, sales: 1, total: 1}
