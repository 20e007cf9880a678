#!/bin/sh
# Runs `riffle serve` on free ports with generated traffic, until Ctrl-C or for an hour.
# usage: run.sh BIN_DIR, which holds riffle, producer and genevents
set -eu
bin=$1
work=$(mktemp -d)
started=
stop() {
	# shellcheck disable=SC2086 # it is a list
	kill $started 2>/dev/null || true
	wait
	rm -rf "$work"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

: >"$work/log"
NATS_URL='' NATS_CONTEXT='' "$bin/riffle" serve "$(dirname "$0")/job.yaml" --listen 127.0.0.1:0 --http 127.0.0.1:0 --data "$work/data" 2>>"$work/log" &
started=$!
until grep -q msg=ready "$work/log"; do
	kill -0 "$started" 2>/dev/null || { cat "$work/log" >&2; exit 1; }
	sleep 0.1
done
url() { sed -n "s|.* url=\($1://[^ ]*\).*|\1|p" "$work/log"; }

"$bin/genevents" -now 3600000 | "$bin/producer" top-pages --server "$(url nats)" --live --speed 1x &
started="$! $started"
echo "The dashboard is at $(url http)"
echo "Also try: $bin/riffle status --watch --server $(url nats)"
echo "Ctrl-C stops it all, and deletes its data."
wait $!
