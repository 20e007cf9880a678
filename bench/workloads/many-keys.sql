select "user", bytes, count(*) as n, max(latency) as slowest
from events
group by all
order by "user", bytes
