# The commonest pairs of characters in a Chinese text, which has no spaces between its words.
#
#   riffle run job.yaml river.txt --format csv
name: ngrams
steps:
  - explode:
      pair: map(ngrams(words(line), 2), join(#))
  - aggregate: {by: pair, values: {n: count()}}
  - filter: n > 1
  - sort: n desc
