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
tests:
  - name: a ticket is in every queue that it fits
    records:
      - {id: 1, priority: 1, tags: [invoice], owner: Jo}
      - {id: 2, priority: 2, tags: [], owner: Jo}
    want: [{bin: urgent, id: 1}, {bin: billing, id: 1}]
