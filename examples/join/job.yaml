# Every plot of an allotment with its harvests, and the plots that have none.
#
#   riffle run job.yaml plots=plots.csv harvests=harvests.jsonl --format csv
name: join
inputs: {plots: {}, harvests: {}}
steps:
  - join:
      left: {input: plots, key: id}
      right: {input: harvests, key: plot}
      type: left
  - select: [id, name, {crop: harvests_name}, kg]
tests:
  - name: a plot with no harvest stays, and a harvest with no plot goes
    records:
      plots: [{id: 1, name: Sunny}, {id: 2, name: Damp}]
      harvests: [{plot: 1, name: beans, kg: 4}, {plot: 9, name: kale, kg: 1}]
    want:
      - {name: Sunny, crop: beans, kg: 4}
      - {name: Damp, crop: null, kg: null}
