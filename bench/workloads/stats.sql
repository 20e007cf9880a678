select date_trunc('minute', ts) as window_start, country,
  count(*) as n, sum(bytes) as bytes, min(latency) as low, max(latency) as high, avg(latency) as mean
from events
group by all
order by window_start, country
