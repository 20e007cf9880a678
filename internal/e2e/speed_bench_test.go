//go:build unix

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/bench/duckdb"
	"github.com/riffle/riffle/bench/events"
)

var benchRecords = flag.Int("records", 10_000_000, "how many records the benchmarks of batches read")

// benchRuns is how many runs a median is of.
const benchRuns = 5

func timed(run func()) time.Duration {
	began := time.Now()
	run()
	return time.Since(began)
}

// contender is one of some things that a benchmark times.
type contender struct {
	name    string
	measure func(run int) time.Duration
}

// compare reports the medians of things that take turns, and the ratio of the first to each other.
func compare(b *testing.B, all ...contender) {
	times := make([][]time.Duration, len(all))
	for run := range benchRuns {
		for i, c := range all {
			times[i] = append(times[i], c.measure(run))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range all {
		b.ReportMetric(percentile(times[i], 50), c.name+"-ms")
		if i > 0 {
			b.ReportMetric(percentile(times[0], 50)/percentile(times[i], 50), all[0].name+"/"+c.name)
		}
	}
}

func (b *bed) writeEvents(count int, format events.Format) string {
	file, err := os.Create(filepath.Join(b.dir, "events."+string(format)))
	b.check(err)
	b.check(events.Write(file, events.Options{Count: count, Format: format, Gap: time.Millisecond}))
	b.check(file.Sync())
	b.check(file.Close())
	return file.Name()
}

// warm reads a file into the page cache.
func (b *bed) warm(path string) {
	file, err := os.Open(path)
	b.check(err)
	_, err = io.Copy(io.Discard, file)
	b.check(errors.Join(err, file.Close()))
}

// workload returns the text of a benchmark's job or query.
func (b *bed) workload(file string) string {
	text, err := os.ReadFile("../../bench/workloads/" + file)
	b.check(err)
	return string(text)
}

// BenchmarkBatchThroughNodes takes turns with `riffle run`, and with DuckDB if that is installed.
func BenchmarkBatchThroughNodes(b *testing.B) {
	for _, format := range []events.Format{events.JSONL, events.CSV} {
		b.Run(string(format), func(b *testing.B) {
			bed := newBed(b)
			bed.deploy("stats", bed.workload("stats.yaml"))
			bed.nodes(1)
			file := bed.writeEvents(*benchRecords, format)
			warmed := func(name string, run func(round int)) contender {
				return contender{name, func(round int) time.Duration {
					bed.warm(file)
					return timed(func() { run(round) })
				}}
			}
			all := []contender{warmed("nodes", func(round int) {
				bed.run("producer", "stats", file, "--batch", fmt.Sprint(round))
				bed.run("riffle", "results", "stats", "--batch", fmt.Sprint(round), "-o", "nodes.csv")
			}), warmed("run", func(int) { bed.run("riffle", "run", "stats.yaml", file, "-o", "run.csv") })}
			if program, err := exec.LookPath("duckdb"); err == nil {
				table := duckdb.Table{Name: "events", Path: file, Format: format, Columns: duckdb.EventColumns}
				args := append([]string{program}, duckdb.Args(bed.workload("stats.sql"), []duckdb.Table{table}, "duckdb.csv", bed.dir)...)
				all = append(all, warmed("duckdb", func(int) { (&process{t: b, dir: bed.dir, args: args}).start().exits(0) }))
			}
			compare(b, all...)
			same(b, "the rows", bed.read("nodes.csv"), bed.read("run.csv"))
		})
	}
}

// BenchmarkTwoMapNodes times a stored batch whose map steps are nearly all of its work.
func BenchmarkTwoMapNodes(b *testing.B) {
	bed := newBed(b)
	bed.deploy("j", `
steps:
  - explode: {gram: 'ngrams(extract_all(concat(ts, user, url), "[0-9]"), 3)'}
  - aggregate: {by: [{gram: 'join(gram, "")'}], values: {n: count()}}`)
	bed.start("reducenode")
	file := bed.writeEvents(*benchRecords/10, events.JSONL)
	with := func(nodes, run int) time.Duration {
		batch := fmt.Sprint(nodes, "-", run)
		bed.run("producer", "j", file, "--batch", batch)
		return timed(func() {
			for range nodes {
				node := bed.command("mapnode")
				node.env = append(node.env, "GOMAXPROCS=1")
				defer node.start().signal(syscall.SIGTERM)
			}
			bed.run("riffle", "results", "j", "--batch", batch)
		})
	}
	compare(b, contender{"one", func(run int) time.Duration { return with(1, run) }}, contender{"two", func(run int) time.Duration { return with(2, run) }})
}

// BenchmarkBacklog has a job and a bare ordered consumer read a stream with one record a message.
func BenchmarkBacklog(b *testing.B) {
	const messages = 1_000_000
	bed := newNATSBed(b, 1)
	bed.stream(jetstream.StreamConfig{Name: "HITS", Subjects: []string{"hits"}})
	for some := range slices.Chunk(webEvents(b, messages), 2000) {
		bed.publish("hits", some...)
	}
	bed.nodes(1)
	bare := contender{"bare", func(int) time.Duration { return timed(func() { bed.consume("HITS", messages) }) }}
	compare(b, bare, contender{"riffle", func(run int) time.Duration {
		name := fmt.Sprint("j", run)
		// A last step that waits for the marker shows when all is read.
		text := strings.Replace(bed.workload("stats.yaml"), "time: ts", "time: ts, subjects: hits", 1) + "  - window: none\n  - aggregate: {values: {rows: count()}}\n"
		last, err := bed.nc.SubscribeSync("riffle." + name + ".results.>")
		bed.check(err)
		took := timed(func() {
			bed.deploy(name, text)
			bed.publish("riffle."+name+".end", "")
			_, err = last.NextMsg(patience)
		})
		bed.check(err)
		bed.hasRead(name, messages)
		bed.run("riffle", "remove", name, "--yes")
		return took
	}})
}

func (b *bed) consume(stream string, messages int) {
	consumer, err := b.js.OrderedConsumer(b.t.Context(), stream, jetstream.OrderedConsumerConfig{})
	b.check(err)
	done := make(chan struct{})
	consuming, err := consumer.Consume(func(jetstream.Msg) {
		messages--
		if messages == 0 {
			close(done)
		}
	})
	b.check(err)
	defer consuming.Stop()
	<-done
}

// BenchmarkLatency times each window's row from the publish of the record that closes it. It also
// reports how late the sender's own sleeps end, which shows a machine that stalls all of its processes.
func BenchmarkLatency(b *testing.B) {
	const perMillisecond, windowMillis, windows = 20, 100, 300
	bed := newNATSBed(b, 1)
	bed.deploy("j", "input: {time: ts, delay: 0s}\nsteps: [{window: 100ms}, {aggregate: {values: {n: count(), bytes: sum(bytes)}}}]")
	bed.nodes(1)
	bed.staffed("j", 2)
	var closed [windows + 1]atomic.Pointer[time.Time]
	waits, row := make(chan time.Duration, windows), 0
	_, err := bed.nc.Subscribe("riffle.j.results.>", func(*nats.Msg) {
		row++
		if row <= windows {
			waits <- time.Since(*closed[row].Load())
		}
	})
	bed.check(err)
	began, overslept := time.Now(), make([]time.Duration, windows*windowMillis+1)
	for ms := range overslept {
		due := began.Add(time.Duration(ms) * time.Millisecond)
		outlast(time.Until(due))
		overslept[ms] = time.Since(due)
		if ms%windowMillis == 0 {
			closed[ms/windowMillis].Store(new(time.Now()))
		}
		for i := range perMillisecond {
			bed.check(bed.nc.Publish("riffle.j.in", fmt.Appendf(nil, `{"ts":%d,"url":"/p/%d","bytes":%d}`, 1_700_000_000_000+ms, i, ms)))
		}
	}
	bed.hasRead("j", int64(len(overslept))*perMillisecond)
	all := make([]time.Duration, windows)
	for i := range all {
		all[i] = <-waits
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(all, 50), "p50-ms")
	b.ReportMetric(percentile(all, 99), "p99-ms")
	b.ReportMetric(percentile(overslept, 99), "overslept-p99-ms")
}
