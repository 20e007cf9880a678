input: {time: placed}
steps:
  - filter: payment.state == "paid"
  - window: 10m
  - aggregate:
      by: [{country: customer.address.country}, {tier: customer.tier}]
      values: {n: count(), amount: sum(payment.amount)}
