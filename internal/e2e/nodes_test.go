//go:build unix

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

func TestANodeKilledBetweenPublishingAndCommittingDoublesNothing(t *testing.T) {
	t.Parallel()
	const keys, duplicateWindow = 5000, 200 * time.Millisecond
	var records, want strings.Builder
	for key := range keys {
		fmt.Fprintf(&records, `{"k":"key number %04d"}`+"\n", key)
		fmt.Fprintf(&want, `{"k":"key number %04d","n":1}`+"\n", key)
	}
	for name, victim := range map[string]struct{ role, other, published, commit string }{
		"a lane":        {"mapnode", "reducenode", ".frames.0.1.0.0.0 ", ".commit.0.0 "},
		"a partition":   {"reducenode", "mapnode", ".frames.0.2.0.1.0 ", ".commit.1.0 "},
		"the publisher": {"reducenode", "mapnode", ".out.results.", ".commit.2.0 "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.deploy("j", "lanes: 1\npartitions: 1\nsteps: [{aggregate: {by: k, values: {n: count()}}}]")
			b.reconfigure("riffle_j_", func(c *jetstream.StreamConfig) { c.Duplicates = duplicateWindow })
			plain, err := b.nc.SubscribeSync("riffle.j.results.>")
			b.check(err)
			b.publish("riffle.j.in", records.String())
			b.publish("riffle.j.end", "")

			link := newProxy(t, b.addresses[0])
			link.stallAt(victim.published, victim.commit)
			b.start(victim.other)
			node := b.start(victim.role, "--server", link.url())
			eventually(t, "it has published and is about to commit", link.isStalled)
			node.kill()
			link.cut()
			outlast(2 * duplicateWindow)
			node.start()

			b.publish("riffle.j.in", `{"k":"last"}`)
			b.publish("riffle.j.end", "")
			b.resultsAre("j", want.String()+`{"k":"last","n":1}`+"\n")
			b.check(b.nc.Flush())
			if got, _, _ := plain.Pending(); got != keys+1 {
				t.Errorf("a plain subscriber got %d rows, want %d", got, keys+1)
			}
		})
	}
}

func TestADeadNodesTasksAreTakenOver(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	mapNodes, reduceNodes := b.nodes(2)
	b.staffed("j", 4)
	for lane := range 4 {
		b.publish(fmt.Sprint("riffle.j.in.", lane), at(1), at(2))
	}
	b.hasRead("j", 8)
	mapNodes[0].kill()
	reduceNodes[1].kill()
	for lane := range 4 {
		b.publish(fmt.Sprint("riffle.j.in.", lane), at(3), at(70))
	}
	b.resultsAre("j", row("10:00:00", 12))
	b.staffed("j", 2)
}

func TestTasksSpreadAsNodesJoinAndLeave(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "lanes: 6\npartitions: 5\nsteps: [{distinct: k}]")
	spread := func(want ...int) {
		t.Helper()
		b.until("j", fmt.Sprint("has its tasks spread as ", want), func(s status) bool {
			counts := s.tasksByNode()
			return counts[""] == 0 && slices.Equal(slices.Sorted(maps.Values(counts)), want)
		})
	}
	b.nodes(1)
	spread(6, 6)
	mapNodes, reduceNodes := b.nodes(2)
	spread(2, 2, 2, 2, 2, 2)
	for _, node := range []*process{mapNodes[0], reduceNodes[0]} {
		node.signal(syscall.SIGTERM)
		node.exits(0)
	}
	spread(3, 3, 3, 3)
}

func TestNodesWaitForTheServer(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", countJob("idle: never", "1m"))
	b.publish("riffle.j.in", at(1), at(70))
	b.servers[0].kill()
	mapNodes, reduceNodes := b.nodes(1)
	mapNodes[0].says("waiting for the server")
	reduceNodes[0].says("waiting for the server")
	b.servers[0].start()
	b.reconnected()
	b.resultsAre("j", row("10:00:00", 1))
}

func TestAFailedJobStopsAlone(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("strict", "on_error: fail")
	b.deploy("other", "{}")
	b.publish("riffle.strict.in", "not JSON")
	if s := b.until("strict", "has stopped", func(s status) bool { return s.Failure != "" }); !strings.Contains(s.Failure, "riffle.strict.in, message 1") {
		t.Errorf("the failure does not name the record: %s", s.Failure)
	}
	b.start("riffle", "results", "strict").exits(1)
	b.publish("riffle.other.in", `{"a":1}`)
	b.resultsAre("other", `{"a":1}`+"\n")
}

func TestThreeReplicasOutliveAnyServer(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 3)
	b.deploy("j", "steps: [{sort: [bytes, ts]}]")
	b.nodes(1)
	b.write("events.jsonl", strings.Join(webEvents(t, 10_000), ""))
	want := b.run("riffle", "run", "j.yaml", "events.jsonl")
	b.run("producer", "j", "events.jsonl", "--batch", "before")
	same(t, "the first batch", b.run("riffle", "results", "j", "--batch", "before"), want)

	var frameStreams int
	for info := range b.js.ListStreams(t.Context()).Info() {
		if info.Config.Replicas != 3 {
			t.Errorf("%s has %d replicas", info.Config.Name, info.Config.Replicas)
		}
		if strings.Contains(info.Config.Name, "_frames") && info.State.LastSeq > 0 {
			frameStreams++
		}
	}
	if frameStreams != 3 {
		t.Errorf("frames went to %d streams, want 3", frameStreams)
	}

	results, err := b.js.Stream(t.Context(), "riffle_j_results")
	b.check(err)
	b.servers[results.CachedInfo().Cluster.Leader[1]-'0'].kill()
	b.run("producer", "j", "events.jsonl", "--batch", "after")
	// Some readers' consumers are first placed on the server that is down.
	var readers [6]*process
	for i := range readers {
		readers[i] = b.start("riffle", "results", "j", "--batch", "after")
	}
	for _, reader := range readers {
		same(t, "the second batch", reader.exits(0), want)
	}
}
