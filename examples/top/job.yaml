# The two best scores in each game.
#
#   riffle run job.yaml scores.csv --format csv
name: top
steps:
  - top: {n: 2, by: game, order: score desc, rank: place}
tests:
  - name: each game has places of its own
    records:
      - {game: darts, score: 60}
      - {game: darts, score: 180}
      - {game: darts, score: 140}
      - {game: bowls, score: 9}
    want: [{score: 9, place: 1}, {score: 180, place: 1}, {score: 140, place: 2}]
