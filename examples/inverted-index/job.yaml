# From each word to the recipes that hold it.
#
#   riffle run job.yaml recipes.jsonl --format jsonl
name: inverted-index
steps:
  - explode:
      term: words(lower(title))
  - aggregate: {by: term, values: {recipes: set(id)}}
tests:
  - name: a recipe is listed once for a word
    records: [{id: 2, title: Pie pie}, {id: 1, title: Pie}]
    want: [{term: pie, recipes: [1, 2]}]
