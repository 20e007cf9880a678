# Get URL directories: the first three of each bid's URL.
#
#   riffle run q22.yaml bid.jsonl
steps:
  - set: {parts: 'split(url, "/")'}
  - select: [auction, bidder, price, channel, {dir1: 'parts[3]'}, {dir2: 'parts[4]'}, {dir3: 'parts[5]'}]
tests:
  - name: the host is no directory
    file: bid.jsonl
    want:
      - {dir1: home, dir2: pots, dir3: tin}
      - {dir2: pots}
      - {dir2: light}
      - {dir2: pots}
      - {dir1: floor, dir2: wool, dir3: red}
    summary: {rejected: 0}
