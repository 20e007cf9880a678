# The API's failed requests, in the log's order.
#
#   riffle run job.yaml access.log --format csv
name: filter
input: {format: access-log}
steps:
  - filter: status >= 500 && path startsWith "/api/"
  - select: [time, path, status]
