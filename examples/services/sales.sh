#!/bin/sh
# Feeds the job in sales.yaml and reads its results with the nats tool, at the server that NATS_URL names.
set -eu

# The reply to a request is JetStream's word that the message is stored, or why it is not.
send() {
	reply=$(nats request --raw "$@")
	case $reply in
	*'"error"'* | '') echo "$1 did not take the message: $reply" >&2 && exit 1 ;;
	esac
}

# Prints so many results from the job's stream, which also has those that came before it was asked.
results() {
	nats subscribe --stream riffle_sales_results --all --raw --count "$2" "riffle.sales.$1"
}

# Live records, one or several a message. The marker makes the job emit the open minute now.
send riffle.sales.in '{"ts":"2026-05-04T09:00:10Z","shop":"Quay","amount":3}'
send riffle.sales.in '{"ts":"2026-05-04T09:00:20Z","shop":"Mill","amount":5}
{"ts":"2026-05-04T09:00:30Z","shop":"Quay","amount":4}'
send riffle.sales.end ''
results 'results.>' 2

# A batch, here of CSV. Its messages are numbered, so sending one again changes nothing.
for _ in 1 2; do
	send riffle.sales.in.0 -H Riffle-Batch:may -H Riffle-Seq:0 -H Riffle-Format:csv 'ts,shop,amount
2026-05-01T12:00:00Z,Market,8
2026-05-01T12:00:59Z,Market,2'
done
send riffle.sales.end -H Riffle-Batch:may -H Riffle-Count:1 ''
results 'batch.may.>' 1
results done.may 1
