//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

// These tests leave the files as a server does that dies between a stream's settings and their checksum.

const totalJob = "steps: [{aggregate: {values: {total: sum(n)}}}]\noutput: {update: 20ms}\n"

func TestServeKeepsStreamsWhoseSettingsWereCutOff(t *testing.T) {
	t.Parallel()
	const streams = "riffle-data/jetstream/$G/streams/"
	b := newEmbeddedBed(t)
	b.stream(jetstream.StreamConfig{Name: "MINE", Subjects: []string{"mine"}})
	_, err := b.js.CreateConsumer(t.Context(), "MINE", jetstream.ConsumerConfig{Durable: "reader"})
	b.check(err)
	b.deploy("j", totalJob)
	b.publish("riffle.j.in", `{"n":1}`)
	stale := b.read(streams + "riffle_j_results/meta.sum")
	b.replaced("j", totalJob+"partitions: 3", nil)
	b.printsTable("j", rowsOf(`{"total":1}`))

	input := b.open("j").InputStream()
	b.servers[0].signal(syscall.SIGINT)
	b.servers[0].wait()
	b.write(streams+"riffle_j_results/meta.sum", stale)
	for _, created := range []string{input, "MINE/obs/reader"} {
		b.check(os.Remove(filepath.Join(b.dir, streams, created, "meta.sum")))
	}
	b.servers[0].start()
	b.reconnected()
	b.publish("riffle.j.in", `{"n":2}`)
	b.printsTable("j", rowsOf(`{"total":3}`))
	_, err = b.js.Consumer(t.Context(), "MINE", "reader")
	b.check(err)
}

func TestAStreamWhoseCreationWasCutOffOutlastsARestart(t *testing.T) {
	t.Parallel()
	const results = "s0/jetstream/TEST/streams/riffle_j_results"
	b := newNATSBed(t, 1)
	b.check(os.MkdirAll(filepath.Join(b.dir, results), 0o700))
	b.write(results+"/meta.inf", `{"name":"riffle_j_results"}`)
	b.deploy("j", totalJob)
	b.nodes(1)
	b.publish("riffle.j.in", `{"n":1}`)
	b.printsTable("j", rowsOf(`{"total":1}`))
	b.restartServers()
	b.publish("riffle.j.in", `{"n":2}`)
	b.printsTable("j", rowsOf(`{"total":3}`))
}
