# There are 10,000 groups, and nearly all values differ.
steps:
  - aggregate: {by: [rack, slot], values: {middle: median(level), deviation: stddev(level)}}
