select rack, slot, median(level) as middle, stddev(level) as deviation
from readings
group by all
order by rack, slot
