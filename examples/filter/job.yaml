# The API's failed requests, in the log's order.
#
#   riffle run job.yaml access.log --format csv
name: filter
input: {format: access-log}
steps:
  - filter: status >= 500 && path startsWith "/api/"
  - select: [time, path, status]
tests:
  - name: a line that is no request is rejected
    records: |
      192.0.2.1 - - [04/May/2026:10:00:01 +0000] "GET /api/cart HTTP/1.1" 502 0
      192.0.2.1 - - [04/May/2026:10:00:02 +0000] "GET /apiary HTTP/1.1" 500 0
      log rotated
    want: [{path: /api/cart, status: 502}]
    summary: {rejected: 1}
