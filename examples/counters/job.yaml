# Counts of a log's levels and slow requests, with no results but the summary.
#
#   riffle run job.yaml app.logfmt --summary -
name: counters
steps:
  - counters: {level: level, slow: ms > 500}
  - filter: false
tests:
  - name: 500 ms is not yet slow
    records: [{level: info, ms: 500}, {level: info, ms: 501}, {level: warn}]
    summary: {results: 0, counters: {level: {info: 2, warn: 1}, slow: 1}}
