//go:build unix

package e2e

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/bench/events"
)

var flinkPython = flag.String("flink", "", "a Python that has pyflink, for BenchmarkNexmark to take turns with")

// BenchmarkNexmark sends files as live traffic to jobs that update, and times each until its last change is stored.
// Flink reads the same records, and writes its changes to files or throws them away.
func BenchmarkNexmark(b *testing.B) {
	const count = 2_000_000
	data := &bed{t: b, dir: b.TempDir()}
	data.writeNexmark(count)
	for _, query := range []string{"q3", "q4", "q5", "q7", "q15", "q19"} {
		b.Run(query, func(b *testing.B) {
			job, inputs := nexmarkJob(b, query, data.dir)
			var want string
			all := []contender{{"riffle", func(int) time.Duration {
				bed := newServeBed(b)
				defer bed.discard()
				bed.deploy("j", job)
				if want == "" {
					want = bed.run("riffle", append([]string{"run", "j.yaml"}, inputs...)...)
				}
				bed.staffed("j", 1)
				data.warmAll()
				began := time.Now()
				bed.run("producer", append([]string{"j", "--live"}, inputs...)...)
				last := bed.lastChange("j")
				same(b, "the table", bed.run("riffle", "results", "j"), want)
				return last.Sub(began)
			}}}
			if *flinkPython != "" {
				all = append(all, contender{"flink", func(int) time.Duration { return data.flinkTakes(query, filepath.Join(data.dir, "changes")) }},
					contender{"blackhole", func(int) time.Duration { return data.flinkTakes(query) }})
			}
			compare(b, all...)
		})
	}
}

// nexmarkJob returns an example that updates ten times a second, and the arguments that name its inputs in a folder.
func nexmarkJob(t testing.TB, query, folder string) (job string, inputs []string) {
	job, _, _ = strings.Cut(readText(t, "../../examples/nexmark/"+query+".yaml"), "\ntests:")
	for _, input := range strings.Fields(regexp.MustCompile(`(?m)^#   riffle run \S+ (.*)`).FindStringSubmatch(job)[1]) {
		name := strings.IndexByte(input, '=') + 1
		inputs = append(inputs, input[:name]+filepath.Join(folder, input[name:]))
	}
	return strings.TrimSuffix(job, "\noutput: {update: 1s}") + "\noutput: {update: 100ms}\n", inputs
}

// writeNexmark writes a file for each kind of event, and for Flink, which gives each file to one reader, a folder with its lines in two.
func (b *bed) writeNexmark(count int) {
	create := func(name string) *os.File {
		b.check(os.MkdirAll(filepath.Dir(filepath.Join(b.dir, name)), 0o777))
		file, err := os.Create(filepath.Join(b.dir, name))
		b.check(err)
		return file
	}
	kinds := []string{"person", "auction", "bid"}
	files := []*os.File{create("person.jsonl"), create("auction.jsonl"), create("bid.jsonl")}
	b.check(events.WriteNexmark(files[0], files[1], files[2], count))
	for i, kind := range kinds {
		halves := []*os.File{create(kind + "/0.jsonl"), create(kind + "/1.jsonl")}
		out, n := []*bufio.Writer{bufio.NewWriter(halves[0]), bufio.NewWriter(halves[1])}, 0
		for line := range strings.Lines(b.read(kind + ".jsonl")) {
			_, _ = out[n%2].WriteString(line) // Flush reports a failure
			n++
		}
		b.check(errors.Join(out[0].Flush(), out[1].Flush()))
		for _, file := range append(halves, files[i]) {
			b.check(errors.Join(file.Sync(), file.Close()))
		}
	}
}

func (b *bed) warmAll() {
	for _, pattern := range []string{"*.jsonl", "*/?.jsonl"} {
		files, _ := filepath.Glob(filepath.Join(b.dir, pattern)) // the pattern is sound
		for _, file := range files {
			b.warm(file)
		}
	}
}

func (b *bed) flinkTakes(query string, output ...string) time.Duration {
	folder, err := filepath.Abs("../../bench/nexmark")
	b.check(err)
	b.warmAll()
	args := append([]string{*flinkPython, filepath.Join(folder, "flink.py"), b.dir, filepath.Join(folder, query+".sql")}, output...)
	var millis time.Duration
	_, err = fmt.Sscanf((&process{t: b.t, dir: b.dir, args: args}).start().exits(0), "took %dms", &millis)
	b.check(err)
	for _, folder := range output {
		b.check(os.RemoveAll(folder))
	}
	return millis * time.Millisecond
}

// lastChange waits until a job's results have stood still for some seconds, and returns when the last was stored.
func (b *bed) lastChange(job string) time.Time {
	for {
		outlast(time.Second)
		if last := b.streamState("riffle_" + job + "_results").LastTime; time.Since(last) > 3*time.Second {
			return last
		}
	}
}

// discard ends the bed's servers and frees its folder, before its benchmark ends.
func (b *bed) discard() {
	b.nc.Close()
	for _, s := range b.servers {
		s.kill()
	}
	b.check(os.RemoveAll(b.dir))
}
