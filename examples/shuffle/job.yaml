# Raffle tickets in a random order that the seed fixes. Mei holds three.
#
#   riffle run job.yaml tickets.txt --format jsonl
name: shuffle
steps:
  - shuffle: {seed: 2026}
