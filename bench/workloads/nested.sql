select time_bucket(interval 10 minute, placed) as window_start, customer.address.country as country, customer.tier as tier,
  count(*) as n, sum(payment.amount) as amount
from orders
where payment.state = 'paid'
group by all
order by window_start, country, tier
