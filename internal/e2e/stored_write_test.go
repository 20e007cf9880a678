//go:build unix

package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/wire"
)

var writeStored = flag.Bool("write-stored", false, "write the archive of jobs in mid-flight for the current stored format")

// Nothing in the archive may depend on the date on which it is opened. So results are kept for a
// century, no lane falls idle, the nodes have given up their leases, and the open batch's last
// marker lies in the unread input, where the lanes find it before they can find the batch silent.
const (
	storedSettings = "lanes: 2\npartitions: 2\noutput: {keep: 36500d}\n"
	storedInput    = "input: {subjects: [events.a, events.b], time: ts, idle: never}\n"
	storedInputs   = "inputs:\n  a: {subjects: events.a, time: ts, idle: never}\n  b: {subjects: events.b, time: ts, idle: never}\n"
)

// storedJobs have between them every reduce step, aggregate and kind of window.
func storedJobs() map[string]string {
	values := []string{"pads: list(pad)", "exact: sum(v * 1e30)", "tiny: sum(v / 3)", "at: max(time(ts))"}
	for _, f := range agg.All() {
		arguments := map[agg.Second]string{agg.Fraction: ", 0.9", agg.Expression: ", id", agg.Condition: ", id > 3", agg.OptionalOrder: ", -id"}[f.Second]
		if f.Takes == agg.Conditions {
			arguments = " > 3"
		}
		values = append(values, fmt.Sprintf(`of_%s: "%[1]s(v%s)"`, f.Name, arguments))
	}
	const letters = `'split("abcdefghijklmnopqrstuvwxyz0123456789", "")'`
	return map[string]string{
		storedBatch: storedInput + `steps:
  - bloom: {value: key, list: keys.txt}
  - lookup: {file: keys.csv, key: key, value: key}
  - counters: {keys: key, large: v > 3}
  - partition: {by: side}
  - window: {size: 1h, every: 30m}
  - aggregate: {by: key, values: {` + strings.Join(values, ", ") + "}}",
		"dense": storedInput + "steps: [{filter: id == 10}, {explode: {x: " + letters + "}}, {explode: {y: " + letters + "}}, {explode: {z: " + letters + `}},
  {window: 1h}, {aggregate: {values: {n: "approx_count_distinct(concat(x, y, z))"}}}]`,
		"sessions": storedInput + "steps: [{window: {gap: 10m}}, {aggregate: {by: key, values: {n: count(), pads: set(pad)}}}]",
		"top":      storedInput + "steps: [{window: {size: 1d, grow: 12h, zone: Europe/Berlin}}, {top: {n: 8, by: key, order: v desc, ties: true, rank: rank}}]",
		"distinct": storedInput + "steps: [{window: 1h}, {distinct: [key, pad]}, {window: 1d}, {aggregate: {values: {n: count()}}}]",
		"sort":     storedInput + "steps: [{window: 1h}, {sort: v desc}]",
		"shuffle":  storedInput + "steps: [{window: 1h}, {shuffle: {seed: 1}}]",
		"join":     storedInputs + "steps: [{window: 1h}, {join: {left: {input: a, key: id}, right: {input: b, key: id}, type: full}}]",
		"nest":     storedInputs + "steps: [{window: 1h}, {nest: {parent: {input: a, key: id}, child: {input: b, key: id}, as: children}}]",
	}
}

// storedEvents returns the records of one of three rounds. The first few are two hours before the
// others, so their windows close. All are padded, so that they travel in frames.
func storedEvents(round int, side string) string {
	const each = 24
	var text strings.Builder
	for id := round * each; id < (round+1)*each; id++ {
		fmt.Fprintf(&text, `{"ts":%d,"id":%d,"key":"k%d","v":%d.%d,"pad":"%[2]d%[6]s%s"}`+"\n",
			1_600_000_000+id+7200*min(id/4, 1), id, id%3, (id*7+int(side[0]))%11, id%4, side, strings.Repeat(".", 2000))
	}
	return text.String()
}

func TestWriteStoredJobs(t *testing.T) {
	if !*writeStored {
		t.Skip("-write-stored runs this")
	}
	folder := t.TempDir()
	b := newServeBed(t, "--no-nodes", "--data", filepath.Join(folder, "data"))
	b.check(os.Mkdir(filepath.Join(folder, "want"), 0o700))
	want := func(name, text string) {
		b.check(os.WriteFile(filepath.Join(folder, "want", name), []byte(text), 0o600))
	}
	b.stream(jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"events.*"}})
	b.write("keys.txt", "k0\nk1\nk2\n")
	b.write("keys.csv", "key,side\nk0,left\nk1,right\nk2,left\n")
	send := func(round int) {
		b.publish("events.a", storedEvents(round, "a"))
		b.publish("events.b", storedEvents(round, "b"))
	}
	for _, side := range []string{"a", "b"} {
		b.write(side+".jsonl", storedEvents(0, side)+storedEvents(1, side)+storedEvents(2, side))
	}
	deploy := func(name, job string) {
		b.deploy(name, storedSettings+job)
		// Opening the folder must not take a large disk.
		b.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxBytes = 8 << 20 })
	}
	send(0)
	jobs := storedJobs()
	for name, job := range jobs {
		deploy(name, job)
		files := []string{"a.jsonl", "b.jsonl"}
		if strings.HasPrefix(job, storedInputs) {
			files = []string{"a=a.jsonl", "b=b.jsonl"}
		}
		want(name+".rows", b.run("riffle", append([]string{"run", name + ".yaml", "--summary", name + ".summary"}, files...)...))
	}
	want("live.summary", b.read(storedBatch+".summary"))

	b.write("1.jsonl", storedEvents(0, "a")+"broken\n"+storedEvents(1, "a"))
	b.write("2.csv", "ts;id;key;v;pad\n1600007300;99;k1;2,5;\n1600007301;98;k1;none;\n")
	rows := b.start("riffle", "run", storedBatch+".yaml", "1.jsonl", "2.csv", "--rejects", "rejects", "--summary", "summary").exits(3)
	want("batch", b.read("rejects")+rows+b.read("summary"))
	b.run("producer", storedBatch, "1.jsonl", "--batch", storedBatch, "--part", "1/2")

	mapNodes, reduceNodes := b.nodes(1)
	numbered := func(n string) {
		b.publishWith("riffle.replaced.in.1", `{"n":`+n+"}", "Riffle-Producer", "p", "Riffle-Seq", n)
	}
	deploy("replaced", "steps: [{set: {version: 1}}]")
	numbered("0")
	b.replace("replaced", strings.Replace(storedSettings, "lanes: 2", "lanes: 1", 1)+"steps: [{set: {version: 2}}]").exits(0)
	want("replaced.rows", `{"n":0,"version":1}`+"\n"+`{"n":1,"version":2}`+"\n")

	for name := range jobs {
		b.hasCommit(name, "names a checkpoint with state", func(c *wire.Commit) bool { return c.Task.Stage == 1 && c.Recovery.StateBytes > 10_000 })
	}
	b.hasCommit(storedBatch, "has saved the batch's reject", func(c *wire.Commit) bool { return c.Account != nil && c.Recovery.StateBytes > 0 })
	stop := func(p *process) {
		p.signal(syscall.SIGTERM)
		p.exits(0)
	}
	stop(reduceNodes[0])
	send(1)
	for name := range jobs {
		b.until(name, "has mapped the second round", func(s status) bool { return s.Tasks[2].Backlog+s.Tasks[3].Backlog == 0 })
	}
	b.hasCommit("sort", "names unread frames", func(c *wire.Commit) bool {
		return c.Lane != nil && c.Lane.Source > 2 && slices.ContainsFunc(c.Sends, func(s wire.Send) bool { return s.Frames != nil })
	})
	stop(mapNodes[0])
	send(2)
	b.run("producer", storedBatch, "2.csv", "--batch", storedBatch, "--part", "2/2")
	numbered("0")
	numbered("1")
	stop(b.servers[0])

	var packed bytes.Buffer
	squeezed, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // the level is sound
	files := tar.NewWriter(squeezed)
	b.check(errors.Join(files.AddFS(os.DirFS(folder)), files.Close(), squeezed.Close()))
	b.check(errors.Join(os.MkdirAll(filepath.Dir(storedArchive(wire.Version)), 0o755), os.WriteFile(storedArchive(wire.Version), packed.Bytes(), 0o644)))
}

// hasCommit waits until a job's log has a commit of some kind.
func (b *bed) hasCommit(job, what string, fits func(*wire.Commit) bool) {
	b.t.Helper()
	ctx := b.t.Context()
	names := b.streamNames()
	log, err := b.js.Stream(ctx, names[slices.IndexFunc(names, func(name string) bool {
		return strings.HasPrefix(name, "riffle_"+job+"_") && strings.HasSuffix(name, "_commits")
	})])
	b.check(err)
	next := uint64(1)
	eventually(b.t, "a commit of "+job+" "+what, func() bool {
		for {
			m, err := log.GetMsg(ctx, next, jetstream.WithGetMsgSubject("_riffle.>"))
			if err != nil {
				return false
			}
			c, err := wire.Decode[wire.Commit](m.Data)
			b.check(err)
			if fits(c) {
				return true
			}
			next = m.Sequence + 1
		}
	})
}
