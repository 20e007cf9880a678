steps:
  - explode: {word: words(lower(line))}
  - aggregate: {by: [word], values: {n: count()}}
