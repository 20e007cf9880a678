with counts as (
  select window_start, window_end, auction, count(*) as num
  from table(hop(table bid, descriptor(date_time), interval '2' second, interval '10' second))
  group by window_start, window_end, auction
)
select c.window_start, c.auction, c.num
from counts c
join (select window_start, window_end, max(num) as most from counts group by window_start, window_end) m
  on c.window_start = m.window_start and c.window_end = m.window_end and c.num >= m.most
