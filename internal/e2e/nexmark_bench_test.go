//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/riffle/riffle/bench/events"
	"github.com/riffle/riffle/internal/wire"
)

var flinkPython = flag.String("flink", "", "a Python that has pyflink, for BenchmarkNexmark to take turns with")

var nexmarkKinds = [...]string{"person", "auction", "bid"}

// BenchmarkNexmark times jobs that update from their deploy to their last change, on events that wait in streams.
// Flink reads the same records from files, and writes its changes to files or throws them away.
func BenchmarkNexmark(b *testing.B) {
	bed := newServeBed(b)
	bed.writeNexmark(2_000_000)
	for _, query := range []string{"q3", "q4", "q5", "q7", "q15", "q19"} {
		b.Run(query, func(b *testing.B) {
			bed.t = b
			job, inputs := nexmarkJob(b, query)
			want := bed.run("riffle", append([]string{"run", bed.write("j.yaml", job)}, inputs...)...)
			all := []contender{{"riffle", func(int) time.Duration {
				bed.warmAll("riffle-data")
				began := time.Now()
				bed.run("riffle", "deploy", "j.yaml")
				last := bed.lastChange("j")
				same(b, "the table", bed.run("riffle", "results", "j"), want)
				bed.run("riffle", "remove", "j", "--yes")
				return last.Sub(began)
			}}}
			if *flinkPython != "" {
				all = append(all, once("flink", func() time.Duration { return bed.flinkTakes(query, filepath.Join(bed.dir, "changes")) }),
					once("blackhole", func() time.Duration { return bed.flinkTakes(query) }))
			}
			compare(b, all...)
		})
	}
}

// once is a contender that takes too long to run again.
func once(name string, measure func() time.Duration) contender {
	took := sync.OnceValue(measure)
	return contender{name, func(int) time.Duration { return took() }}
}

// BenchmarkBareChanges has a plain client store as many changes as q19 has rows, with only the headers that every change has. No job can be faster.
func BenchmarkBareChanges(b *testing.B) {
	const changes, inFlight = 880_000, 2048
	bed := newServeBed(b)
	bed.stream(jetstream.StreamConfig{Name: "bare", Subjects: []string{"in.>"}, RePublish: &jetstream.RePublish{Source: "in.>", Destination: "out.>"}})
	m := &nats.Msg{Subject: "in.all", Data: make([]byte, 260), Header: nats.Header{wire.KeyHeader: {"100000.1"}, wire.OpHeader: {"put"}, wire.UpdateHeader: {"1"}}}
	compare(b, contender{"bare", func(int) time.Duration {
		return timed(func() {
			var last jetstream.PubAckFuture
			for range changes / inFlight {
				for range inFlight - 1 {
					bed.check(bed.nc.PublishMsg(m))
				}
				next, err := bed.js.PublishMsgAsync(&nats.Msg{Subject: m.Subject, Data: m.Data})
				bed.check(err)
				if last != nil {
					<-last.Ok()
				}
				last = next
			}
			<-last.Ok()
		})
	}})
}

// nexmarkJob returns an example that reads streams and updates ten times a second, and the arguments that name its files.
func nexmarkJob(t testing.TB, query string) (job string, inputs []string) {
	job, _, _ = strings.Cut(readText(t, "../../examples/nexmark/"+query+".yaml"), "\ntests:")
	inputs = strings.Fields(regexp.MustCompile(`(?m)^#   riffle run \S+ (.*)`).FindStringSubmatch(job)[1])
	if !strings.Contains(job, "\ninput") {
		job = "input: {}\n" + job
	}
	for _, kind := range nexmarkKinds {
		subjects := fmt.Sprintf("{subjects: [%s.0, %[1]s.1], start: all, ", kind)
		job = strings.Replace(job, kind+": {", kind+": "+subjects, 1)
		if kind == "bid" {
			job = strings.Replace(job, "input: {", "input: "+subjects, 1)
		}
	}
	return strings.TrimSuffix(job, "\noutput: {update: 1s}") + "\noutput: {update: 100ms}\n", inputs
}

// writeNexmark writes a file for each kind of event. It deals that in pieces to two subjects, and to two files for Flink, so that both engines have two readers.
func (b *bed) writeNexmark(count int) {
	const pieceBytes = 256 << 10
	var texts [len(nexmarkKinds)]bytes.Buffer
	b.check(events.WriteNexmark(&texts[0], &texts[1], &texts[2], count))
	for i, kind := range nexmarkKinds {
		b.stream(jetstream.StreamConfig{Name: kind, Subjects: []string{kind + ".*"}})
		var halves [2]strings.Builder
		for n, rest := 0, texts[i].String(); rest != ""; n++ {
			end := strings.LastIndexByte(rest[:min(len(rest), pieceBytes)], '\n') + 1
			b.publish(fmt.Sprint(kind, ".", n%2), rest[:end])
			halves[n%2].WriteString(rest[:end])
			rest = rest[end:]
		}
		b.write(kind+".jsonl", texts[i].String())
		b.check(os.MkdirAll(filepath.Join(b.dir, "halves", kind), 0o777))
		for n := range halves {
			b.write(fmt.Sprint("halves/", kind, "/", n, ".jsonl"), halves[n].String())
		}
	}
	syscall.Sync()
}

// warmAll reads a folder into the page cache.
func (b *bed) warmAll(folder string) {
	b.check(filepath.WalkDir(filepath.Join(b.dir, folder), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			_, err = os.ReadFile(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}

func (b *bed) flinkTakes(query string, output ...string) time.Duration {
	folder, err := filepath.Abs("../../bench/nexmark")
	b.check(err)
	b.warmAll("halves")
	args := append([]string{*flinkPython, filepath.Join(folder, "flink.py"), filepath.Join(b.dir, "halves"), filepath.Join(folder, query+".sql")}, output...)
	var millis time.Duration
	_, err = fmt.Sscanf((&process{t: b.t, dir: b.dir, args: args}).start().exits(0), "took %dms", &millis)
	b.check(err)
	for _, folder := range output {
		b.check(os.RemoveAll(folder))
	}
	return millis * time.Millisecond
}

// lastChange waits until a job's results have stood still for some seconds, and returns when the last change was stored.
func (b *bed) lastChange(job string) time.Time {
	name := "riffle_" + job + "_results"
	for state := b.streamState(name); state.Msgs < 2 || time.Since(state.LastTime) < 3*time.Second; state = b.streamState(name) {
		outlast(500 * time.Millisecond)
	}
	stream, err := b.js.Stream(b.t.Context(), name)
	b.check(err)
	last, err := stream.GetLastMsgForSubject(b.t.Context(), "riffle."+job+".results.all")
	b.check(err)
	return last.Time
}
