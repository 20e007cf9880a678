select symbol, sum(size * bid) as worth
from trades asof join quotes on symbol = listed and ts >= since
group by all
order by symbol
