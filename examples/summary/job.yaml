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
tests:
  - name: a delivery with no time counts, and is in no statistic
    records:
      - {depot: north, customer: c1, minutes: 20}
      - {depot: north, customer: c1, minutes: 25}
      - {depot: north, customer: c2}
    want: [{deliveries: 3, fastest: 20, mean: 22.5, median: 22.5, customers: 2}]
