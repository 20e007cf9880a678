# The two best scores in each game.
#
#   riffle run job.yaml scores.csv --format csv
name: top
steps:
  - top: {n: 2, by: game, order: score desc, rank: place}
