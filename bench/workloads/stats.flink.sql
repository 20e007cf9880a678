select window_start, country,
  count(*) as n, sum(`bytes`) as `bytes`, min(latency) as low, max(latency) as high, avg(latency) as mean
from table(tumble(table events, descriptor(ts), interval '1' minute))
group by window_start, window_end, country
