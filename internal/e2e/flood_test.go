//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const countAll = "steps: [{aggregate: {values: {n: count()}}}]"

// flood publishes with no acks, as fast as the server reads.
func (b *bed) flood(subject string, messages int) {
	b.t.Helper()
	nc, err := nats.Connect(urlOf(b.addresses...))
	b.check(err)
	defer nc.Close()
	var record []byte
	for n := range messages {
		record = fmt.Appendf(record[:0], `{"n":%d,"url":"/products/%d","user":"u%d","bytes":%d}`, n, n%100, n%5000, n%9000)
		b.check(nc.Publish(subject, record))
	}
	b.check(nc.FlushTimeout(patience))
}

func TestServeCountsAFloodOfPlainPublishes(t *testing.T) {
	t.Parallel()
	for subject, input := range map[string]string{"hits": "input: {subjects: hits}\n", "riffle.j.in": ""} {
		t.Run(subject, func(t *testing.T) {
			t.Parallel()
			b := newEmbeddedBed(t)
			b.deploy("j", input+countAll)
			b.flood(subject, 300_000)
			if s := b.hasRead("j", 300_000); strings.Contains(s.Why, "dropped") {
				t.Error(s.Why)
			}
		})
	}
}

func TestServeStoresWhatItHasTakenBeforeItStops(t *testing.T) {
	t.Parallel()
	b := newEmbeddedBed(t)
	b.deploy("j", countAll)
	b.flood("riffle.j.in", 3000)
	b.servers[0].signal(syscall.SIGTERM)
	b.servers[0].exits(0)
	b.servers[0].start()
	b.reconnected()
	b.hasRead("j", 3000)
}

func TestServeTellsOfPlainPublishesThatAFullInputDrops(t *testing.T) {
	t.Parallel()
	b := newEmbeddedBed(t, "--no-nodes")
	b.deploy("plain", countAll)
	b.deploy("acked", countAll)
	b.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxBytes = 64 << 10 })
	if _, err := b.js.Publish(t.Context(), "riffle.acked.in", make([]byte, 100<<10)); err == nil {
		t.Fatal("the input is not full")
	}
	b.flood("riffle.plain.in", 3000)
	const note = "the job's input was full, and publishes that asked for no ack and did not fit were dropped"
	b.servers[0].says(note + `" job=plain`)
	b.until("plain", "tells of the drops", func(s status) bool { return strings.Contains(s.Why, note) })

	b.servers[0].kill()
	b.servers[0].start()
	b.reconnected()
	b.nodes(1)
	b.staffed("plain", 2)
	if said := b.run("riffle", "status", "plain"); !strings.Contains(said, note) {
		t.Errorf("the status has forgotten the drops:\n%s", said)
	}
	if why := b.status("acked").Why; strings.Contains(why, "dropped") {
		t.Errorf("a refusal that its sender heard of is no drop: %s", why)
	}
}

// floodMessages is six seconds of what `riffle serve` is meant to take.
const floodMessages = 300_000

// reportFlood stops serve, to learn how much CPU it has used.
func reportFlood(b *testing.B, bed *bed, unit string, took time.Duration) {
	commits, err := bed.js.Stream(b.Context(), bed.open("j").LogStream())
	bed.check(err)
	b.ReportMetric(float64(commits.CachedInfo().State.LastSeq), "commits")
	serve := bed.servers[0]
	serve.signal(syscall.SIGTERM)
	serve.exits(0)
	used := serve.cmd.ProcessState.UserTime() + serve.cmd.ProcessState.SystemTime()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(floodMessages/took.Seconds(), unit)
	b.ReportMetric(float64(used.Microseconds())/floodMessages, "serve-CPU-µs/msg")
}

// BenchmarkServeIngest times plain publishes until the job has counted them all.
func BenchmarkServeIngest(b *testing.B) {
	for _, c := range []struct{ subject, input string }{{"hits", "input: {subjects: hits}\n"}, {"riffle.j.in", ""}} {
		b.Run(c.subject, func(b *testing.B) {
			bed := newEmbeddedBed(b)
			bed.deploy("j", c.input+fmt.Sprintf("steps: [{filter: n == %d}]", floodMessages-1))
			bed.staffed("j", 1)
			last, err := bed.nc.SubscribeSync("riffle.j.results.>")
			bed.check(err)
			took := timed(func() {
				bed.flood(c.subject, floodMessages)
				_, err = last.NextMsg(patience)
			})
			bed.check(err)
			bed.hasRead("j", floodMessages)
			reportFlood(b, bed, "msgs/s", took)
		})
	}
}

// BenchmarkServeLiveRows times plain publishes until a plain subscriber has a row for each.
func BenchmarkServeLiveRows(b *testing.B) {
	bed := newEmbeddedBed(b)
	bed.deploy("j", "input: {subjects: hits}\nsteps: [{select: [n, url]}]")
	bed.staffed("j", 1)
	rows, done := 0, make(chan struct{})
	_, err := bed.nc.Subscribe("riffle.j.results.>", func(*nats.Msg) {
		rows++
		if rows == floodMessages {
			close(done)
		}
	})
	bed.check(err)
	bed.check(bed.nc.Flush())
	took := timed(func() {
		bed.flood("hits", floodMessages)
		select {
		case <-done:
		case <-time.After(patience):
			b.Fatal("not all rows have come")
		}
	})
	reportFlood(b, bed, "rows/s", took)
}
