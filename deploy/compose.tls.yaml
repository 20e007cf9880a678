# Adds TLS to compose.yaml.
#
#   ./certificates.sh tls nats-1 nats-2 nats-3 localhost 127.0.0.1
#   docker compose -f compose.yaml -f compose.tls.yaml up --build
x-nats: &nats
  command: [nats-server, -c, /etc/riffle-nats/tls.conf]
  environment:
    NATS_TLS_CERT: /run/secrets/server.crt
    NATS_TLS_KEY: /run/secrets/server.key
    NATS_TLS_CA: /run/secrets/ca.crt
  secrets: [server.crt, server.key, ca.crt]

x-node: &node
  environment: {NATS_CA: /run/secrets/ca.crt}
  secrets: [ca.crt]

services:
  nats-1: *nats
  nats-2: *nats
  nats-3: *nats
  mapnode: *node
  reducenode: *node
  dashboard: *node

secrets:
  server.crt: {file: tls/server.crt}
  server.key: {file: tls/server.key}
  ca.crt: {file: tls/ca.crt}
