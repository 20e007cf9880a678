# There is a user for every ten events, and every event gives a row.
inputs: {events: {}, users: {}}
steps:
  - join: {left: {input: events, key: user}, right: {input: users, key: id}}
