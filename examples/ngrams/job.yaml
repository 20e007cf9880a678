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
tests:
  - name: a pair that occurs once is left out
    records: [{line: 小船来}, {line: 小船去}]
    want: [{pair: 小船, n: 2}]
