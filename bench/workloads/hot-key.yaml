# Seven records in ten have the status 200.
steps:
  - aggregate: {by: [status], values: {users: count_distinct(user), middle: median(latency)}}
