input: {time: ts}
steps:
  - running: {by: symbol, values: {volume: sum(size), before: previous(price)}}
