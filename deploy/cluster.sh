#!/bin/sh
# Runs three NATS servers from nats/server.conf, two mapnodes and two reducenodes, all on loopback,
# until it is interrupted or its parent ends. The commands and nats-server must be on the PATH.
#
#   cluster.sh FOLDER
#
# FOLDER keeps the data, the logs and the passwords from one run to the next.
# PORTS may name nine others: three each for clients, routes and monitors.
# With TLS=1 the servers use nats/tls.conf, with certificates in FOLDER/tls.
set -eu
deploy=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?name a folder for the cluster}"
cd "$1"
umask 077
# shellcheck disable=SC2086 # the ports are to be split
set -- ${PORTS:-4222 4223 4224 6222 6223 6224 8222 8223 8224}
url="nats://127.0.0.1:$1,nats://127.0.0.1:$2,nats://127.0.0.1:$3"

[ -s passwords ] || "$deploy/passwords.sh" >passwords
set -a
# shellcheck source=/dev/null
. ./passwords
set +a

config=$deploy/nats/server.conf authority=''
if [ -n "${TLS:-}" ]; then
	"$deploy/certificates.sh" tls 127.0.0.1 localhost
	export NATS_TLS_CERT=tls/server.crt NATS_TLS_KEY=tls/server.key NATS_TLS_CA=tls/ca.crt
	config=$deploy/nats/tls.conf authority=$PWD/tls/ca.crt
fi

# login ROLE PASSWORD
login() {
	echo "export NATS_URL=$url NATS_USER=$1 NATS_PASSWORD=$2 NATS_INBOX_PREFIX=_INBOX.$1 NATS_CA='$authority'" >"$1.env"
}
login producer "$PRODUCER_PASSWORD"
login reader "$READER_PASSWORD"
login node "$NODE_PASSWORD"
login deployer "$DEPLOYER_PASSWORD"

servers='' nodes=''
# shellcheck disable=SC2086 # so are the process IDs
stop() {
	trap '' INT TERM HUP
	for group in "$nodes" "$servers"; do
		[ -z "$group" ] || { kill $group 2>/dev/null || :; wait $group 2>/dev/null || :; }
	done
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

route="nats://route:$ROUTE_PASSWORD@127.0.0.1"
routes="['$route:$4', '$route:$5', '$route:$6']"
for n in 1 2 3; do
	NATS_NAME=nats-$n NATS_STORE=nats-$n NATS_ROUTES=$routes \
		NATS_LISTEN=127.0.0.1:$1 NATS_CLUSTER_LISTEN=127.0.0.1:$4 NATS_MONITOR=127.0.0.1:$7 \
		nats-server -c "$config" >"nats-$n.log" 2>&1 &
	servers="$servers $!"
	shift
done
for n in 1 2; do
	for kind in mapnode reducenode; do
		# shellcheck source=/dev/null
		(. ./node.env && exec "$kind") >"$kind-$n.log" 2>&1 &
		nodes="$nodes $!"
	done
done

# pause waits a second, and ends the script if any of its processes has ended.
pause() {
	sleep 1
	kill -0 "$PPID" 2>/dev/null || exit 0
	for id in $servers $nodes; do
		if ! kill -0 "$id" 2>/dev/null; then
			tail -n 2 ./*.log >&2
			echo "a process has ended; the logs are in $PWD" >&2
			exit 1
		fi
	done
}
until grep -q 'JetStream cluster new metadata leader' nats-*.log 2>/dev/null; do pause; done
cat >&2 <<END
The cluster is ready at $url. Ctrl-C stops it.
In another shell, take a role and use it:

  . "$PWD/deployer.env"; bin/riffle deploy examples/top-pages/job.yaml
  . "$PWD/producer.env"; bin/producer top-pages examples/top-pages/hits.jsonl --batch first
  . "$PWD/reader.env";   bin/riffle results top-pages --batch first
END
while :; do pause; done
