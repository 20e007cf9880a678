inputs: {trades: {time: ts}, quotes: {time: since}}
steps:
  - join: {left: {input: trades, key: symbol}, right: {input: quotes, key: listed}, as_of: true}
  - aggregate: {by: symbol, values: {worth: sum(size * bid)}}
