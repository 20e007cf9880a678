//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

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

// BenchmarkBareChanges has a nats-server that never syncs store as many changes as q19 has rows, from a client that
// has their bytes ready. No job can be faster. The stream is one with a job's fence and republish, or one with neither.
func BenchmarkBareChanges(b *testing.B) {
	bed := newNATSBed(b, 1)
	plain := jetstream.StreamConfig{Name: "bare", Subjects: []string{"in.>"}}
	results := plain
	results.SubjectTransform = &jetstream.SubjectTransformConfig{Source: "in.>", Destination: "out.>"}
	results.RePublish = &jetstream.RePublish{Source: "out.>", Destination: "out.>"}
	compare(b, bed.storing("results", results), bed.storing("plain", plain))
}

func (b *bed) storing(name string, config jetstream.StreamConfig) contender {
	const changes, perGroup, groupsInFlight, rowBytes = 880_000, 1000, 4, 260
	groups := make([][]byte, changes/perGroup)
	for n := range changes {
		header := fmt.Sprintf("NATS/1.0\r\n%s: %d.%d\r\n%s: put\r\n%s: 1\r\n", wire.KeyHeader, n/10, n%10, wire.OpHeader, wire.UpdateHeader)
		if config.RePublish != nil {
			header += fmt.Sprintf("%s: %d\r\n", jetstream.ExpectedLastSeqHeader, n)
		}
		var reply string
		if (n+1)%perGroup == 0 {
			reply = "acks"
		}
		groups[n/perGroup] = fmt.Appendf(groups[n/perGroup], "HPUB in.all %s %d %d\r\n%s\r\n%*s\r\n", reply, len(header)+2, len(header)+2+rowBytes, header, rowBytes, "")
	}
	return contender{name, func(int) time.Duration {
		b.stream(config)
		acks, err := b.nc.SubscribeSync("acks")
		b.check(errors.Join(err, b.nc.Flush()))
		conn, err := net.Dial("tcp", b.addresses[0])
		b.check(err)
		_, err = io.WriteString(conn, "CONNECT {\"headers\":true,\"verbose\":false}\r\n")
		b.check(err)
		took := timed(func() {
			for i := range len(groups) + groupsInFlight {
				if i < len(groups) {
					_, err = conn.Write(groups[i])
					b.check(err)
				}
				if i >= groupsInFlight {
					_, err = acks.NextMsg(patience)
					b.check(err)
				}
			}
		})
		same(b.t, "the number of changes", fmt.Sprint(b.streamState(config.Name).Msgs), fmt.Sprint(changes))
		b.check(errors.Join(conn.Close(), acks.Unsubscribe(), b.js.DeleteStream(b.t.Context(), config.Name)))
		return took
	}}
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
