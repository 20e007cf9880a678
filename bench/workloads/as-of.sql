select ts, symbol, size, price, bid
from trades asof join quotes on symbol = listed and ts >= since
order by ts
