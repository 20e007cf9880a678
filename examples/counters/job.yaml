# Counts of a log's levels and slow requests, with no results but the summary.
#
#   riffle run job.yaml app.logfmt --summary -
name: counters
steps:
  - counters: {level: level, slow: ms > 500}
  - filter: false
