# Visitors on each of Lisbon's days.
#
#   riffle run job.yaml visits.jsonl --format csv
name: per-period
input: {time: at}
steps:
  - window: {size: 1d, zone: Europe/Lisbon}
  - aggregate: {values: {groups: count(), people: sum(people)}}
