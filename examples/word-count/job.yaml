# The five commonest words.
#
#   riffle run job.yaml tide.txt --format csv
name: word-count
steps:
  - explode:
      word: words(lower(line))
  - aggregate: {by: word, values: {n: count()}}
  - top: {n: 5, order: n desc}
tests:
  - name: case and punctuation make no other word
    records: [{line: "Tide, tide! Boats."}]
    want: [{word: tide, n: 2}, {word: boats, n: 1}]
