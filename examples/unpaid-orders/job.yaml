# The orders that have had no payment within 30 minutes.
#
#   riffle run job.yaml orders=orders.jsonl payments=payments.jsonl --format csv
name: unpaid-orders
inputs: {orders: {time: ts}, payments: {time: ts}}
steps:
  - join:
      left: {input: orders, key: id}
      right: {input: payments, key: order}
      type: anti
      within: [0s, 30m]
      where: status == "ok"
tests:
  - name: a payment counts up to the 30th minute, unless it is declined
    records:
      orders:
        - {ts: 2026-03-01T10:00:00Z, id: 1}
        - {ts: 2026-03-01T10:00:00Z, id: 2}
        - {ts: 2026-03-01T10:00:00Z, id: 3}
      payments:
        - {ts: 2026-03-01T10:30:00Z, order: 1, status: ok}
        - {ts: 2026-03-01T10:30:01Z, order: 2, status: ok}
        - {ts: 2026-03-01T10:05:00Z, order: 3, status: declined}
    want: [{id: 2}, {id: 3}]
  - name: a payment may overtake its order on the way
    live: true
    records:
      - payments: [{ts: 2026-03-01T10:00:03Z, order: 1, status: ok}]
      - orders: [{ts: 2026-03-01T10:00:01Z, id: 1}, {ts: 2026-03-01T10:00:02Z, id: 2}]
    want: [{id: 2}]
    summary: {late: 0}
