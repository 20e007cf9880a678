# There are 30,000 groups.
steps:
  - select: [sensor, level]
  - top: {n: 2, by: [sensor], order: level desc}
