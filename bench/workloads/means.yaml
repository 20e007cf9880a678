steps:
  - aggregate: {by: [rack], values: {errors: avg(errors), retries: avg(retries), level: avg(level)}}
