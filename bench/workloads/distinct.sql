select time_bucket(interval 10 minute, ts) as window_start, country, count(distinct "user") as users
from events
group by all
order by window_start, country
