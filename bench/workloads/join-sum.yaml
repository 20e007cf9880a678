inputs: {events: {}, users: {}}
steps:
  - join: {left: {input: events, key: user}, right: {input: users, key: id}}
  - aggregate: {by: [plan, country], values: {n: count(), bytes: sum(bytes)}}
