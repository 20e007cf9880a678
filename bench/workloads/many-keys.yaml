# Nearly every record is a group of its own.
steps:
  - aggregate: {by: [user, bytes], values: {n: count(), slowest: max(latency)}}
