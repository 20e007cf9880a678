select * from (
  select date_trunc('minute', ts) as window_start, url, count(*) as n
  from events
  where status < 400
  group by all
)
qualify row_number() over (partition by window_start order by n desc, url) <= 10
order by window_start, n desc, url
