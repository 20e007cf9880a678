# The three most visited pages of each minute.
#
#   riffle run job.yaml hits.jsonl --format csv
name: top-pages
input:
  time: ts
steps:
  - filter: status < 400
  - window: 1m
  - aggregate:
      by: [url]
      values:
        hits: count()
        visitors: count_distinct(user)
  - top: {n: 3, order: hits desc}
