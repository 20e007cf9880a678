select plan, country, count(*) as n, sum(bytes) as bytes
from events join users on "user" = id
group by all
order by plan, country
