select b.auction, b.price, b.bidder, b.date_time
from bid b
join (
  select window_end, max(price) as best
  from table(tumble(table bid, descriptor(date_time), interval '10' second))
  group by window_start, window_end
) w on b.price = w.best
where b.date_time between w.window_end - interval '10' second and w.window_end
