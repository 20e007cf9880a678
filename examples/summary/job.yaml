# Statistics of each depot's delivery times.
#
#   riffle run job.yaml deliveries.csv --format csv
name: summary
steps:
  - aggregate:
      by: depot
      values:
        deliveries: count()
        fastest: min(minutes)
        mean: round(avg(minutes), 1)
        median: median(minutes)
        spread: round(stddev(minutes), 1)
        p90: round(approx_quantile(minutes, 0.9))
        customers: approx_count_distinct(customer)
