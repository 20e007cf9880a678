//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// longLines make 200 rows of 25 kB each, which is several times what a node with --memory 1MiB commits at once.
func longLines() (lines string) {
	for id := range 2 {
		lines += fmt.Sprintf(`{"id":%d,"pad":%q,"l":[%s0]}`+"\n", id, strings.Repeat("x", 25_000), strings.Repeat("1,", 199))
	}
	return lines
}

// killMidway kills a node of the given role when the task has stored a commit or two of a large message.
func (b *bed) killMidway(role string, task wire.Task) {
	b.t.Helper()
	link := newProxy(b.t, b.addresses[0])
	link.stallAt(slices.Repeat([]string{".frames.0.", fmt.Sprintf(".commit.%s ", task)}, 3)...)
	node := b.start(role, "--memory", "1MiB", "--server", link.url())
	eventually(b.t, "it is about to commit again", link.isStalled)
	node.kill()
	link.cut()
	m, err := b.open("j").LastCommit(b.t.Context(), task)
	b.check(err)
	commit, err := wire.Decode[wire.Commit](m.Data)
	b.check(err)
	if commit.Partial == nil || commit.Partial.Rows == 0 {
		b.t.Fatalf("the last commit is not in the middle of a record: %+v", commit)
	}
}

func TestANodeKilledInTheMiddleOfARecordDoublesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		steps, role, other string
		task               wire.Task
	}{
		"a lane":      {"{explode: {n: l}}", "mapnode", "reducenode", wire.Task{}},
		"a partition": {"{sort: id}, {explode: {n: l}}", "reducenode", "mapnode", wire.Task{Stage: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.deploy("j", "lanes: 1\npartitions: 1\nsteps: ["+c.steps+"]")
			for range 2 {
				b.publishWith("riffle.j.in", longLines(), "Riffle-Producer", "p", "Riffle-Seq", "0")
			}
			b.publish("riffle.j.end", "")
			b.start(c.other)
			b.killMidway(c.role, c.task)
			b.start(c.role)
			b.resultsAre("j", b.run("riffle", "run", "j.yaml", b.write("in.jsonl", longLines())))
			if read := b.hasRead("j", 2).Live.Read; read != 2 {
				t.Errorf("%d records were read", read)
			}
		})
	}
}

func TestAReplaceCutsBehindAMessageThatALaneHasBegun(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "lanes: 1\nsteps: {explode: {n: l}}")
	want := b.run("riffle", "run", "j.yaml", b.write("in.jsonl", longLines()))
	b.publish("riffle.j.in", longLines(), `{"id":2}`)
	b.killMidway("mapnode", wire.Task{})
	b.replace("j", "lanes: 1\nsteps: {select: id}", "--force").exits(0)
	b.nodes(1)
	b.resultsAre("j", want+`{"id":2}`+"\n")
}

func TestAForcedReplaceGivesUpAMessageThatCannotBeFinished(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	stream := b.stream(jetstream.StreamConfig{Name: "events", Subjects: []string{"events"}})
	b.deploy("j", "lanes: 1\ninput: {subjects: [events]}\nsteps: {explode: {n: l}}")
	b.publish("events", longLines())
	b.killMidway("mapnode", wire.Task{Index: 1})
	b.check(stream.Purge(b.t.Context()))
	replace := b.replace("j", "lanes: 1\ninput: {subjects: [events]}\nsteps: {select: id}", "--force")
	replace.exits(0)
	replace.says("is dropped, since it could not finish")
}

func TestASignalEndsTheEmittingOfWindowsWithoutEnd(t *testing.T) {
	t.Parallel()
	// The filter drops two billion rows, which would take many times a test's patience.
	const job = "lanes: 1\npartitions: 1\ninput: {time: t}\n" +
		"steps: [{window: {size: 10000s, every: 1s}}, {aggregate: {values: {n: count()}}}, {filter: n < 0}]"
	const records = 200_000
	var lines strings.Builder
	for i := range records {
		fmt.Fprintf(&lines, `{"t":%d}`+"\n", 1_000_000_000+i*10_000)
	}
	for name, start := range map[string]func(*testing.T) (*bed, *process){
		"serve": func(t *testing.T) (*bed, *process) {
			b := newEmbeddedBed(t)
			return b, b.servers[0]
		},
		"reducenode": func(t *testing.T) (*bed, *process) {
			b := newBed(t)
			b.start("mapnode")
			return b, b.start("reducenode")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, node := start(t)
			b.deploy("j", job)
			b.run("producer", "j", b.write("in.jsonl", lines.String()), "--batch", "b", "--no-wait")
			b.until("j", "has read the batch", func(s status) bool { return s.Totals.Read >= records })
			outlast(time.Second)
			node.signal(syscall.SIGTERM)
			node.exits(0)
		})
	}
}
