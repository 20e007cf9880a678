# One file for each queue. A ticket may be in several, or in none.
#
#   riffle run job.yaml tickets.jsonl -o out/
name: bin
steps:
  - bin:
      urgent: priority == 1
      billing: '"invoice" in tags'
      unowned: owner == null
  - select: [id, subject]
