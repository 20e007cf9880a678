select rack, avg(errors) as errors, avg(retries) as retries, avg(level) as level
from readings
group by all
order by rack
