//go:build unix

package e2e

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// limitStorage restarts the servers of a NATS bed with little room. Deploy all jobs first, as a
// new one reserves more.
func (b *bed) limitStorage(bytes int) {
	b.t.Helper()
	b.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxBytes = int64(bytes / 16) })
	b.stream(jetstream.StreamConfig{Name: "ballast", Subjects: []string{"ballast"}, Replicas: len(b.servers)})
	b.setStorageLimit(bytes * len(b.servers))
	b.restartServers()
	for _, name := range b.streamNames() {
		eventually(b.t, name+" has a leader", func() bool {
			ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
			defer cancel()
			stream, err := b.js.Stream(ctx, name)
			return err == nil && (len(b.servers) == 1 || stream.CachedInfo().Cluster.Leader != "")
		})
	}
}

// limitServer is limitStorage for one server's max_file_store.
func (b *bed) limitServer(bytes int) {
	b.t.Helper()
	b.write("s0.conf", strings.Replace(b.read("s0.conf"), "jetstream {", fmt.Sprintf("jetstream {max_file_store: %d, ", bytes), 1))
	b.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxBytes = int64(bytes / 16) })
	b.stream(jetstream.StreamConfig{Name: "ballast", Subjects: []string{"ballast"}})
	b.restartServers()
}

// atEachLimit runs a test with each way to limit storage, which it applies once its jobs are deployed.
func atEachLimit(t *testing.T, test func(b *bed, limit func(bytes int))) {
	t.Helper()
	for name, limit := range map[string]func(*bed, int){"account": (*bed).limitStorage, "server": (*bed).limitServer} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, 1)
			test(b, func(bytes int) { limit(b, bytes) })
		})
	}
}

func (b *bed) restartServers() {
	b.t.Helper()
	for _, s := range b.servers {
		s.signal(syscall.SIGINT)
		s.wait()
	}
	for _, s := range b.servers {
		s.start()
	}
	b.reconnected()
}

// fillStorage stores ballast until the server takes no more, for whatever reason. While a replica is
// cut off, small messages may be taken almost without end, so there is a limit to their number.
func (b *bed) fillStorage() {
	const mostOfASize = 4096
	for size := 512 << 10; size > 0; size /= 16 {
		for n, data, err := 0, make([]byte, size), error(nil); err == nil && n < mostOfASize; n++ {
			ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
			_, err = b.js.Publish(ctx, "ballast", data, jetstream.WithRetryAttempts(0))
			cancel()
		}
	}
}

func (b *bed) freeStorage() {
	b.t.Helper()
	eventually(b.t, "the ballast is gone", func() bool {
		ctx, cancel := context.WithTimeout(b.t.Context(), time.Second)
		defer cancel()
		stream, err := b.js.Stream(ctx, "ballast")
		return err == nil && stream.Purge(ctx) == nil
	})
}

func TestFullStorageIsToldOfAndWaitedOut(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("pages", topPages)
	b.limitStorage(64 << 20)
	want := b.run("riffle", "run", "pages.yaml", b.write("events.jsonl", strings.Join(webEvents(t, 20_000), "")))
	b.run("producer", "pages", "events.jsonl", "--batch", "first")
	b.start("mapnode")
	b.until("pages", "has its lanes", func(s status) bool { return s.Tasks[0].Node != "" })
	b.fillStorage()
	b.start("reducenode")
	producer := b.start("producer", "pages", "events.jsonl", "--batch", "second")
	producer.says("storage is full")
	results := b.start("riffle", "results", "pages", "--batch", "first")
	results.says("storage is full")
	b.freeStorage()
	producer.exits(0)
	same(t, "the first batch", results.exits(0), want)
	same(t, "the second batch", b.run("riffle", "results", "pages", "--batch", "second"), want)
}

func TestAFullInputHoldsTheProducerBack(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("pages", topPages)
	b.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxBytes = 512 << 10 })
	want := b.run("riffle", "run", "pages.yaml", b.write("events.jsonl", strings.Join(webEvents(t, 40_000), "")))
	producer := b.start("producer", "pages", "events.jsonl", "--batch", "b")
	producer.says("input is full")
	b.nodes(1)
	producer.exits(0)
	same(t, "the batch", b.run("riffle", "results", "pages", "--batch", "b"), want)
}

func TestWorkingStorageShrinksAfterABatch(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "steps: [{sort: [bytes, ts]}]")
	b.run("producer", "j", b.write("events.jsonl", strings.Join(webEvents(t, 100_000), "")), "--batch", "b")
	b.run("riffle", "results", "j", "--batch", "b", "-o", "sorted.jsonl")
	b.until("j", "has trimmed what 12 MB of records left", func(s status) bool { return s.WorkingBytes < 1<<20 })
}
