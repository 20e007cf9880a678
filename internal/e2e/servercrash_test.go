//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

const totalJob = "steps: [{aggregate: {values: {total: sum(n)}}}]\noutput: {update: 20ms}\n"

// This test and the next leave the files as a server does that dies between a stream's settings and their checksum.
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
	b := newNATSBed(t, 1)
	shared, err := broker.SharedStream("hits")
	b.check(err)
	streams := []string{"riffle_j_results", shared, "KV_riffle_jobs", "KV_totals"}
	for _, name := range streams {
		folder := "s0/jetstream/TEST/streams/" + name
		b.check(os.MkdirAll(filepath.Join(b.dir, folder), 0o700))
		b.write(folder+"/meta.inf", "{}")
	}
	b.deploy("j", "input: {subjects: hits}\n"+strings.Replace(totalJob, "update:", "kv: totals, update:", 1))
	b.check(errors.Join(b.nc.Publish("hits", []byte(`{"n":1}`)), b.nc.Flush()))
	eventually(t, "the record is stored", func() bool { return b.streamState(shared).Msgs == 1 })
	b.restartServers()
	for _, name := range streams {
		_, err := b.js.Stream(t.Context(), name)
		b.check(err)
	}
	b.nodes(1)
	b.bucketComesTo("totals", map[string]string{"all": `{"total":1}`})
}

func TestAServerThatDiesInATrimKeepsItsSequence(t *testing.T) {
	t.Parallel()
	const crashes = 25
	b := newNATSBed(t, 1)
	b.deploy("j", totalJob)
	job := b.open("j")
	for crash := range crashes {
		ctx, stop := context.WithCancel(t.Context())
		var stored wire.Sequence
		var trimming sync.WaitGroup
		trimming.Go(func() {
			for ctx.Err() == nil {
				if ack, err := b.js.Publish(ctx, "riffle.j.in", []byte("{}")); err == nil {
					stored = wire.Sequence(ack.Sequence)
					_ = job.Trim(ctx, job.InputStream(), stored+1) // the server may have died
				}
			}
		})
		outlast(time.Duration(30+crash) * time.Millisecond)
		b.servers[0].kill()
		stop()
		trimming.Wait()
		b.servers[0].startServer()
		b.reconnected()
		extent, err := job.Extent(t.Context(), job.InputStream())
		b.check(err)
		if extent.Last < stored {
			t.Fatalf("after crash %d the stream ends at %d, and it has stored %d", crash, extent.Last, stored)
		}
		b.check(job.Trim(t.Context(), job.InputStream(), extent.Last+1))
		same(t, "the messages that a trim leaves", fmt.Sprint(b.streamState("_input").Msgs), "0")
	}
}
