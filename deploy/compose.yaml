# Three NATS servers, two nodes of each kind and the dashboard, on one machine.
#
#   (umask 077; ./passwords.sh > .env)
#   docker compose up --build
name: riffle

x-nats: &nats
  image: nats:2.15.3-alpine
  command: [nats-server, -c, /etc/riffle-nats/server.conf]
  restart: unless-stopped
  stop_signal: SIGUSR2
  stop_grace_period: 45s
  healthcheck:
    test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz?js-enabled-only=true"]
    interval: 5s

x-nats-environment: &nats-environment
  NATS_LISTEN: 0.0.0.0:4222
  NATS_CLUSTER_LISTEN: 0.0.0.0:6222
  NATS_MONITOR: 127.0.0.1:8222
  NATS_STORE: /data
  NATS_ROUTES: >-
    ['nats://route:${ROUTE_PASSWORD}@nats-1:6222',
    'nats://route:${ROUTE_PASSWORD}@nats-2:6222',
    'nats://route:${ROUTE_PASSWORD}@nats-3:6222']
  ROUTE_PASSWORD: ${ROUTE_PASSWORD:?write .env with passwords.sh}
  SYSTEM_PASSWORD: ${SYSTEM_PASSWORD:?}
  PRODUCER_PASSWORD: ${PRODUCER_PASSWORD:?}
  READER_PASSWORD: ${READER_PASSWORD:?}
  NODE_PASSWORD: ${NODE_PASSWORD:?}
  DEPLOYER_PASSWORD: ${DEPLOYER_PASSWORD:?}

x-node: &node
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  depends_on: [nats-1, nats-2, nats-3]
  environment:
    NATS_URL: &servers nats://nats-1:4222,nats://nats-2:4222,nats://nats-3:4222
    NATS_USER: node
    NATS_PASSWORD: ${NODE_PASSWORD:?}
    NATS_INBOX_PREFIX: _INBOX.node
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 1536m

services:
  nats-1:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-1}
    volumes: ["./nats:/etc/riffle-nats:ro", "nats-1:/data"]
    ports: ["127.0.0.1:4222:4222"]
  nats-2:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-2}
    volumes: ["./nats:/etc/riffle-nats:ro", "nats-2:/data"]
    ports: ["127.0.0.1:4223:4222"]
  nats-3:
    <<: *nats
    environment: {<<: *nats-environment, NATS_NAME: nats-3}
    volumes: ["./nats:/etc/riffle-nats:ro", "nats-3:/data"]
    ports: ["127.0.0.1:4224:4222"]
  mapnode:
    <<: *node
    command: [mapnode, --http, ":8040"]
    deploy: {replicas: 2}
  reducenode:
    <<: *node
    command: [reducenode, --http, ":8040"]
    deploy: {replicas: 2}
  dashboard:
    <<: *node
    # It has no login, so its port is published on loopback only.
    command: [riffle, serve, --no-nodes, --server, *servers, --http, ":8040", --allow-unauthenticated]
    ports: ["127.0.0.1:8040:8040"]

volumes:
  nats-1:
  nats-2:
  nats-3:
