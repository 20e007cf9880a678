# There is a quote for every ten trades.
inputs: {trades: {time: ts}, quotes: {time: since}}
steps:
  - join: {left: {input: trades, key: symbol}, right: {input: quotes, key: listed}, as_of: true}
  - select: [ts, symbol, size, price, bid]
