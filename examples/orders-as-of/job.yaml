# Each order with the tier that its customer had when it was placed.
#
#   riffle run job.yaml orders=orders.jsonl customers=customers.jsonl --format csv
name: orders-as-of
inputs: {orders: {time: ts}, customers: {time: ts}}
steps:
  - join:
      left: {input: orders, key: customer}
      right: {input: customers, key: code}
      type: left
      as_of: true
      where: deleted != true
  - select: [ts, id, customer, tier]
tests:
  - name: an order sees the last change before it, and none after a deletion
    records:
      customers:
        - {ts: 2026-03-01T09:00:00Z, code: c1, tier: basic}
        - {ts: 2026-03-01T11:00:00Z, code: c1, tier: gold}
        - {ts: 2026-03-01T13:00:00Z, code: c1, deleted: true}
      orders:
        - {ts: 2026-03-01T10:00:00Z, id: 1, customer: c1}
        - {ts: 2026-03-01T12:00:00Z, id: 2, customer: c1}
        - {ts: 2026-03-01T14:00:00Z, id: 3, customer: c1}
    want: [{id: 1, tier: basic}, {id: 2, tier: gold}, {id: 3, tier: null}]
  - name: a change that is overtaken by an order still counts
    live: true
    records:
      - orders: [{ts: 2026-03-01T10:00:03Z, id: 1, customer: c1}]
      - customers: [{ts: 2026-03-01T10:00:01Z, code: c1, tier: gold}]
    want: [{id: 1, tier: gold}]
