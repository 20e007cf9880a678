# The rows are counted, so that DuckDB need not sort them again.
input: {time: ts}
steps:
  - running: {by: symbol, rows: 10, values: {usual: avg(size)}}
  - aggregate: {by: symbol, values: {large: count_if(size > usual)}}
