# From each word to the recipes that hold it.
#
#   riffle run job.yaml recipes.jsonl --format jsonl
name: inverted-index
steps:
  - explode:
      term: words(lower(title))
  - aggregate: {by: term, values: {recipes: set(id)}}
