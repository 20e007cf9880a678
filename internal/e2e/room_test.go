//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/client"
	"github.com/riffle/riffle/internal/broker"
)

const smallStreams = "max_file: 256MB, max_bytes_required: true, disk_max_stream_bytes: 8MB"

func TestSendersWithLittleToSendLearnThatTheirBatchHasFailed(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	job := b.service(copyJob).job
	producer, in := b.piped("producer", "j", "--batch", "b", "--part", "1/2")
	b.feed(in, padded(2))
	batch, err := job.Batch(t.Context(), "b", client.Options{Part: 2, Parts: 2})
	b.check(err)
	b.until("j", "has the batch open", func(s status) bool { return len(s.OpenBatches) == 1 })
	b.run("riffle", "abort", "j", "--batch", "b")
	producer.exits(1)
	producer.says("the batch b has failed: it was aborted")
	eventually(t, "the client hears of it", func() bool {
		err = batch.PublishBytes(t.Context(), []byte("{}"))
		return err != nil
	})
	same(t, "the client's error", err.Error(), "the batch b has failed: it was aborted with `riffle abort`")
}

func TestCheckpointsComeBeforeFramesFillTheirStream(t *testing.T) {
	t.Parallel()
	var records strings.Builder
	for n := range 900_000 {
		fmt.Fprintf(&records, `{"customer":%d,"amount":%d}`+"\n", n*7919%90_000, n%90)
	}
	for _, live := range []bool{false, true} {
		t.Run(fmt.Sprint("live=", live), func(t *testing.T) {
			t.Parallel()
			b := newLimitedBed(t, 1, "", smallStreams)
			b.deploy("j", `steps: [{aggregate: {by: customer, values: {n: count(), lo: min(amount), hi: max(amount), s: sum(amount)}}}, {top: {n: 3, order: [s desc, customer]}}]`)
			want := b.run("riffle", "run", "j.yaml", b.write("in.jsonl", records.String()))
			b.nodes(1)
			if live {
				b.run("producer", "j", "in.jsonl", "--live")
				b.publish("riffle.j.end", "")
				b.resultsAre("j", want)
				return
			}
			b.run("producer", "j", "in.jsonl", "--batch", "b")
			same(t, "the batch", b.run("riffle", "results", "j", "--batch", "b"), want)
		})
	}
}

// limitResults gives the results of the job j a max_bytes.
func (b *bed) limitResults(bytes int64) {
	b.t.Helper()
	b.reconfigure("_j_results", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = bytes, jetstream.DiscardNew })
}

func TestAnAbortDeletesOnlyItsBatchsRejects(t *testing.T) {
	t.Parallel()
	for name, earlier := range map[string]int{"the first rejects": 0, "behind others": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			service := b.service(copyJob)
			b.limitResults(1 << 20)
			b.deploy("next", "input: {stream: riffle_j_results}")
			for range earlier {
				b.run("producer", "j", b.write("earlier.jsonl", "an earlier batch's\n"), "--batch", "earlier")
				b.publish("riffle.j.in", "a live one")
			}
			b.publish("riffle.j.in", `{"n":1}`)
			position := service.rowsAre(client.Position{}, `{"n":1}`+"\n")
			b.resultsAre("next", `{"n":1}`+"\n")
			want := b.run("riffle", "rejects", "j")
			b.start("producer", "j", b.write("bad.jsonl", strings.Repeat("not JSON at all\n", 10_000)), "--batch", "b")
			b.batchFails("b", "it does not fit")
			b.goesOnExactly()
			b.abortsAreOver("j")
			same(t, "the rejects", b.run("riffle", "rejects", "j"), want)
			same(t, "their number", fmt.Sprint(strings.Count(want, "\n")), fmt.Sprint(2*earlier))
			b.resultsAre("next", `{"n":1}`+"\n"+`{"n":2}`+"\n")
			b.gapsAre("next", 0, 0)
			service.rowsAre(position, `{"n":2}`+"\n")
		})
	}
}

func TestTheStatusSaysWhatToDoOnceResultsHaveFilledTheirStream(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("j", copyJob)
	b.run("producer", "j", b.write("in.jsonl", padded(1)), "--batch", "earlier")
	store := b.open("j")
	extent, err := store.Extent(t.Context(), store.ResultsStream())
	b.check(err)
	b.limitResults(int64(extent.Bytes) + 1)
	b.run("producer", "j", "in.jsonl", "--batch", "b", "--no-wait")
	eventually(t, "the status has advice", func() bool {
		return strings.Contains(b.run("riffle", "status", "j"), "`nats stream edit riffle_j_results --max-bytes SIZE`")
	})
	// This is room for a few of the abort's messages at a time.
	b.limitResults(int64(extent.Bytes) + 8<<10)
	b.run("riffle", "abort", "j", "--batch", "b")
	b.batchFails("b", "the batch failed")
	same(t, "the earlier batch", b.run("riffle", "results", "j", "--batch", "earlier"), padded(1))
}

func TestAnAbortEndsThoughNodesMayNotDeleteMessages(t *testing.T) {
	t.Parallel()
	g := newGuarded(t)
	g.demand(`authorization {users: [{user: plain, permissions: {publish: {deny: "$JS.API.STREAM.MSG.DELETE.*"}}}]}` + "\nno_auth_user: plain\n")
	g.connect()
	g.nodes(1)
	if g.abortAmongRejects("j") == 0 {
		t.Error("none of the batch's rejects has stayed")
	}
	g.takesABatch("later")
}

func TestAnAbortEndsThoughTheResultsDenyDeletes(t *testing.T) {
	t.Parallel()
	for name, deny := range map[string]func(*jetstream.StreamConfig){
		"deny_delete": func(c *jetstream.StreamConfig) { c.DenyDelete = true },
		"deny_purge":  func(c *jetstream.StreamConfig) { c.DenyPurge = true },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newServeBed(t)
			b.deploy("j", copyJob)
			b.reconfigure("_j_results", deny)
			if b.abortAmongRejects("j") == 0 {
				t.Error("none of the batch's rejects has stayed")
			}
			b.takesABatch("later")
		})
	}
}

func TestAJobGoesOnWhileAnAbortedBatchsRejectsAreDeleted(t *testing.T) {
	t.Parallel()
	b := newEmbeddedBed(t)
	b.deploy("j", copyJob)
	b.publish("riffle.j.in", "a live one")
	b.until("j", "has the live reject", func(s status) bool { return s.Totals.Rejected == 1 })
	b.limitResults(12 << 20)
	b.run("producer", "j", b.write("bad.jsonl", strings.Repeat("not JSON at all\n", 80_000)), "--batch", "b", "--no-wait")
	store := b.open("j")
	results := func() broker.Extent {
		extent, err := store.Extent(t.Context(), store.ResultsStream())
		b.check(err)
		return extent
	}
	eventually(t, "the results are nearly full", func() bool { return results().Bytes > 11<<20 })
	b.run("riffle", "abort", "j", "--batch", "b")
	b.publish("riffle.j.in", `{"n":1}`)
	b.resultsAre("j", seriesRows(1, 1))
	b.run("riffle", "deploy", b.write("j.yaml", "lanes: 1"), "--replace")
	left := results().Messages
	if left < 1000 {
		t.Fatalf("the job went on only when %d messages were left", left)
	}
	eventually(t, "the new deployment deletes rejects", func() bool { return results().Messages < left-900 })
}

func (b *bed) abortsAreOver(job string) {
	b.t.Helper()
	store := b.open(job)
	eventually(b.t, "the aborts are over", func() bool {
		now, err := store.Refresh(b.t.Context())
		b.check(err)
		return len(now.Aborted.Pending())+len(now.Uncleared) == 0
	})
}

// abortAmongRejects deploys a job, and aborts a batch of it whose rejects have filled the results behind a live one.
// It returns how many of the batch's are left.
func (b *bed) abortAmongRejects(job string) int {
	b.t.Helper()
	b.deploy(job, copyJob)
	limit := func(bytes int64) {
		b.reconfigure("_"+job+"_results", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = bytes, jetstream.DiscardNew })
	}
	limit(16 << 10)
	b.publish("riffle."+job+".in", "a live one")
	b.until(job, "has the live reject", func(s status) bool { return s.Totals.Rejected == 1 })
	b.run("producer", job, b.write("bad.jsonl", strings.Repeat("not JSON at all\n", 100)), "--batch", "b", "--no-wait")
	eventually(b.t, "the results are full", func() bool { return strings.Contains(b.run("riffle", "status", job), "have filled their stream") })
	abort := b.start("riffle", "abort", job, "--batch", "b")
	eventually(b.t, "the abort is noted", func() bool { return strings.Contains(b.run("riffle", "status", job), "it was aborted") })
	limit(1 << 20)
	abort.exits(0)
	b.abortsAreOver(job)
	rejects := b.run("riffle", "rejects", job)
	if !strings.Contains(rejects, "a live one") {
		b.t.Errorf("the live reject is gone:\n%s", rejects)
	}
	return strings.Count(rejects, "\n") - 1
}
