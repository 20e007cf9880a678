select status, count(distinct "user") as users, median(latency) as middle
from events
group by all
order by status
