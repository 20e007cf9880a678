//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

const (
	smallStorage = 24 << 20
	sortJob      = "{lanes: 2, partitions: 2, steps: [{sort: [n desc]}]}"
	copyJob      = "lanes: 2"
)

// padded returns records that take so many MiB as rows, and little as packed input.
func padded(mebibytes int) string { return paddedRecords(mebibytes << 10) }

func paddedRecords(count int) string {
	var text strings.Builder
	for n := range count {
		fmt.Fprintf(&text, `{"n":%d,"pad":%q}`+"\n", n, strings.Repeat("x", 1000))
	}
	return text.String()
}

func (b *bed) storedBytes() (total uint64) {
	for info := range b.js.ListStreams(b.t.Context()).Info() {
		total += info.State.Bytes
	}
	return total
}

// batchFails waits for a batch of the job j.
func (b *bed) batchFails(batch, cause string) {
	b.t.Helper()
	results := b.start("riffle", "results", "j", "--batch", batch)
	same(b.t, "the rows of a batch that has failed", results.exits(1), "")
	results.says(cause)
}

func TestABatchThatCannotFitFailsAlone(t *testing.T) {
	t.Parallel()
	account := func(b *bed) { b.limitStorage(smallStorage) }
	server := func(b *bed) { b.limitServer(smallStorage) }
	streams := func(name string) func(*bed) {
		return func(b *bed) {
			b.reconfigure(name, func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 8<<20, jetstream.DiscardNew })
		}
	}
	for name, c := range map[string]struct {
		servers, mebibytes int
		job                string
		limit              func(*bed)
	}{
		"frames for partitions":    {1, 30, sortJob, account},
		"frames from partitions":   {1, 14, sortJob, server},
		"frames for the publisher": {1, 30, copyJob, server},
		"results":                  {1, 14, copyJob, account},
		"results at a server":      {1, 14, copyJob, server},
		"a stream of frames":       {1, 12, sortJob, streams("_frames")},
		"the stream of results":    {1, 12, copyJob, streams("_results")},
		"three replicas":           {3, 30, sortJob, account},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newNATSBed(t, c.servers)
			b.deploy("j", c.job)
			b.deploy("other", copyJob)
			c.limit(b)
			b.write("small.jsonl", padded(1))
			b.publish("riffle.j.in", `{"n":1}`)
			b.nodes(1)
			b.hasRead("j", 1)
			large := b.start("producer", "j", b.write("large.jsonl", padded(c.mebibytes)), "--batch", "large")
			// It may have sent all before the batch fails.
			if large.wait() != 0 {
				large.says("does not fit")
			}
			later := b.start("producer", "j", "small.jsonl", "--batch", "later")
			other := b.start("producer", "other", "small.jsonl", "--batch", "b")
			b.batchFails("large", "it does not fit in")
			later.exits(0)
			other.exits(0)
			same(t, "the later batch", b.run("riffle", "results", "j", "--batch", "later"), b.run("riffle", "run", "j.yaml", "small.jsonl"))
			same(t, "the other job's batch", b.run("riffle", "results", "other", "--batch", "b"), padded(1))
			b.publish("riffle.j.in", `{"n":0}`)
			b.publish("riffle.j.end", "")
			b.resultsAre("j", `{"n":1}`+"\n"+`{"n":0}`+"\n")
			if text := b.run("riffle", "status", "j"); !strings.Contains(text, "the batch large: it does not fit") {
				t.Errorf("the status does not tell of the batch:\n%s", text)
			}
			// Each job keeps its reserve and the results of a small batch.
			eventually(t, "the batch's storage is free", func() bool { return b.storedBytes() < 7<<20 })
			again := b.start("producer", "j", "large.jsonl", "--batch", "large")
			again.exits(1)
			again.says("does not fit")
		})
	}
}

func TestAProducerLearnsThatItsBatchCannotFit(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", sortJob)
	b.limitStorage(smallStorage)
	b.nodes(1)
	producer, in := b.piped("producer", "j", "--batch", "endless")
	// The write fails once the producer has ended.
	go func() {
		for text, sent := padded(4), 0; sent < 100; sent++ {
			if _, err := in.WriteString(text); err != nil {
				return
			}
		}
	}()
	producer.exits(1)
	producer.says("the batch endless has failed: it does not fit")
}

func TestAbortNeedsOnlyTheRolesAndNoRoom(t *testing.T) {
	t.Parallel()
	g := newRolesBed(t)
	g.deploy("j", sortJob)
	// So the input of a job looks that the release has deployed.
	g.reconfigure("_input", func(c *jetstream.StreamConfig) {
		c.Subjects, c.SubjectTransform = []string{"riffle.j.in", "riffle.j.in.0", "riffle.j.in.1", "riffle.j.end"}, nil
	})
	g.write("in.jsonl", `{"n":1}`+"\n")
	abort := func(batch string, code int, words string) {
		t.Helper()
		p := g.as("deployer", "riffle", "abort", "j", "--batch", batch)
		p.exits(code)
		p.says(words)
	}
	abort("unknown", 2, "the job has not heard of the batch unknown")
	g.run("producer", "j", "in.jsonl", "--batch", "unread", "--part", "1/2")
	g.run("producer", "j", "in.jsonl", "--batch", "open", "--part", "1/2")
	g.run("producer", "j", "in.jsonl", "--batch", "whole")
	g.reconfigure("_input", func(c *jetstream.StreamConfig) { c.MaxMsgs = 6 })
	abort("unread", 0, "aborted the batch unread; it gets its summary once")

	g.as("node", "mapnode")
	g.as("node", "reducenode")
	g.batchFails("unread", "it was aborted with `riffle abort`")
	same(t, "the whole batch", g.run("riffle", "results", "j", "--batch", "whole"), g.read("in.jsonl"))
	abort("open", 0, "aborted the batch open")
	g.batchFails("open", "it was aborted with `riffle abort`")
	abort("open", 0, "the batch open has failed already")
	abort("whole", 1, "the batch whole has ended")
	if log := g.servers[0].stderr.String(); strings.Contains(log, "Violation") {
		t.Errorf("the server refused something:\n%s", chatter.ReplaceAllString(log, ""))
	}
}

func TestAbortWorksOnStorageThatOthersHaveFilled(t *testing.T) {
	t.Parallel()
	atEachLimit(t, func(b *bed, limit func(int)) {
		b.deploy("j", sortJob)
		limit(smallStorage)
		b.nodes(1)
		b.run("producer", "j", b.write("in.jsonl", padded(1)), "--batch", "b", "--part", "1/2")
		b.until("j", "has the batch open", func(s status) bool { return len(s.OpenBatches) == 1 })
		b.fillStorage()
		b.run("riffle", "abort", "j", "--batch", "b")
		b.batchFails("b", "it was aborted")
	})
}

func TestAnAbortedIDIsFreeAgainAfterKeep(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", "{output: {keep: 3s}, steps: [{sort: n}]}")
	b.run("producer", "j", b.write("in.jsonl", padded(1)), "--batch", "b", "--part", "1/2")
	b.run("riffle", "abort", "j", "--batch", "b")
	store := b.open("j")
	eventually(t, "the abort is finished and its summary has expired", func() bool {
		aborts, err := store.Aborts(t.Context())
		b.check(err)
		done, err := store.Summary(t.Context(), wire.BatchID("b"))
		b.check(err)
		return len(aborts.Pending()) == 0 && done == nil
	})
	results := b.start("riffle", "results", "j", "--batch", "b")
	b.run("producer", "j", "in.jsonl", "--batch", "b")
	same(t, "the second batch of the ID", results.exits(0), padded(1))
}
