# Orders with their customers' names and tiers. Deployed, the job follows the KV bucket
# `customers` as it changes. On this machine, customers.jsonl stands in for that.
#
#   riffle run job.yaml orders.jsonl --format csv
name: enrich-orders
steps:
  - lookup: {kv: customers, file: customers.jsonl, key: id, value: customer}
  - select: [order, total, name, {tier: tier ?? "guest"}]
tests:
  - name: an order of an unknown customer stays, as a guest's
    records: [{order: 1, customer: c1, total: 30}, {order: 2, customer: c9, total: 5}]
    want: [{order: 1, name: Ada Okafor, tier: gold}, {order: 2, name: null, tier: guest}]
