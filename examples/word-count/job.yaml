# The five commonest words.
#
#   riffle run job.yaml tide.txt --format csv
name: word-count
steps:
  - explode:
      word: words(lower(line))
  - aggregate: {by: word, values: {n: count()}}
  - top: {n: 5, order: n desc}
