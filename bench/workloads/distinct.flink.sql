select window_start, country, count(distinct `user`) as users
from table(tumble(table events, descriptor(ts), interval '10' minute))
group by window_start, window_end, country
