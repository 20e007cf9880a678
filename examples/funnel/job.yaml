# How many of each hour's visits had a view, then a cart, and then a purchase. A visit ends after 30 quiet minutes.
#
#   riffle run job.yaml clicks.jsonl --format csv
name: funnel
input: {time: ts}
steps:
  - running: {by: user, forget: 30m, values: {viewed: count_if(action == "view") > 0}}
  - running: {by: user, forget: 30m, values: {carted: count_if(action == "cart" && viewed) > 0}}
  - window: {gap: 30m}
  - aggregate:
      by: user
      values: {viewed: last(viewed), carted: last(carted), bought: count_if(action == "purchase" && carted) > 0}
  - window: 1h
  - aggregate: {values: {views: count_if(viewed), carts: count_if(carted), purchases: count_if(bought)}}
tests:
  - name: a step counts once, and only after the one before it
    records:
      - {ts: 2026-03-01T10:01:00Z, user: u1, action: view}
      - {ts: 2026-03-01T10:02:00Z, user: u1, action: view}
      - {ts: 2026-03-01T10:03:00Z, user: u1, action: cart}
      - {ts: 2026-03-01T10:04:00Z, user: u1, action: purchase}
      - {ts: 2026-03-01T10:01:00Z, user: u2, action: cart}
      - {ts: 2026-03-01T10:02:00Z, user: u2, action: view}
      - {ts: 2026-03-01T10:03:00Z, user: u2, action: purchase}
    want: [{views: 2, carts: 1, purchases: 1}]
  - name: a new visit starts from the top
    live: true
    records:
      - {ts: 2026-03-01T10:01:00Z, user: u1, action: view}
      - {ts: 2026-03-01T10:31:00Z, user: u1, action: cart}
    want:
      - {window_start: 2026-03-01T10:00:00Z, views: 1, carts: 0}
      - {window_start: 2026-03-01T11:00:00Z, views: 0, carts: 0}
