select "user", count(*) as n, sum(bytes) as bytes
from events
group by all
order by "user"
