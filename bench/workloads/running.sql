select *, sum(size) over so_far as volume, lag(price) over so_far as before
from trades
window so_far as (partition by symbol order by ts rows unbounded preceding)
order by ts
