# What `make live` runs: the eight most visited pages of every five seconds.
name: top-pages
input:
  time: ts
  delay: 2500ms # the events are up to three seconds out of order, so a few are late
steps:
  - counters: {errors: status >= 500, status: status}
  - filter: status < 400
  - window: 5s
  - aggregate:
      by: [url]
      values:
        hits: count()
        latency: round(avg(latency), 1)
  - top: {n: 8, order: hits desc}
