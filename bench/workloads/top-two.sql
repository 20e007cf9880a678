select sensor, level
from readings
qualify row_number() over (partition by sensor order by level desc) <= 2
order by sensor, level desc
