# Raffle tickets in a random order that the seed fixes. Mei holds three.
#
#   riffle run job.yaml tickets.txt --format jsonl
name: shuffle
steps:
  - shuffle: {seed: 2026}
tests:
  - name: equal tickets all stay in the draw
    records: [{line: Mei}, {line: Mei}]
    want: [{line: Mei}, {line: Mei}]
