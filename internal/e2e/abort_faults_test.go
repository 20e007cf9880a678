//go:build unix

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/riffle/riffle/client"
	"github.com/riffle/riffle/internal/wire"
)

// goesOnExactly checks the job j, which copies, and whose live traffic has been one record so far.
func (b *bed) goesOnExactly() {
	b.t.Helper()
	b.takesABatch("later")
	b.publish("riffle.j.in", `{"n":2}`)
	b.resultsAre("j", seriesRows(1, 2))
}

func TestAPublisherThatKnowsOfNoAbortDoesNoHarm(t *testing.T) {
	t.Parallel()
	for name, cue := range map[string]string{"among the rows": ".out.batch.b.", "before the summary": ".out.done.b"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBed(t)
			b.deploy("j", copyJob)
			b.start("mapnode")
			link := newProxy(t, b.addresses[0])
			link.stallAt(".out.batch.b.", cue)
			b.start("reducenode", "--server", link.url())
			b.run("producer", "j", b.write("in.jsonl", padded(4)), "--batch", "b")
			eventually(t, "the publisher is in the middle of the batch", link.isStalled)
			b.publish("riffle.j.in", `{"n":1}`)

			b.start("riffle", "abort", "j", "--batch", "b")
			eventually(t, "the abort is noted", func() bool { return strings.Contains(b.run("riffle", "status", "j"), "the batch b: it was aborted") })
			heir := b.start("reducenode")
			b.batchFails("b", "it was aborted")
			link.stall(false)
			b.resultsAre("j", `{"n":1}`+"\n")
			// The next owner replays the batch without its frames.
			heir.kill()
			b.goesOnExactly()
			b.batchFails("b", "it was aborted")
			eventually(t, "the rows that were stored are gone", func() bool { return b.storedBytes() < 2<<20 })
		})
	}
}

func TestLiveRowsBehindARefusedSummaryAreStoredOnce(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", "lanes: 1")
	b.start("mapnode")
	b.run("producer", "j", b.write("in.jsonl", `{"x":1}`+"\n"), "--batch", "b", "--no-wait")
	b.until("j", "has read the batch", func(s status) bool { return s.Totals.Read == 1 })
	outlast(time.Second) // the lane has read the marker by then
	// There are more of them than an abort stores empty messages, so that one has a fence that fits.
	b.publish("riffle.j.in", series(1, 1000)...)
	b.until("j", "has read the live records", func(s status) bool { return s.Totals.Read == 1001 })
	link := newProxy(t, b.addresses[0])
	link.stallAt(".out.batch.b.", ".out.done.b")
	b.start("reducenode", "--server", link.url())
	eventually(t, "the summary is on its way", link.isStalled)

	b.start("riffle", "abort", "j", "--batch", "b")
	eventually(t, "the abort is noted", func() bool { return strings.Contains(b.run("riffle", "status", "j"), "the batch b: it was aborted") })
	empties, err := b.nc.SubscribeSync("riffle.j.batch.b.>")
	b.check(err)
	b.check(b.nc.Flush())
	b.start("reducenode")
	_, err = empties.NextMsg(patience)
	b.check(err)
	link.stall(false)
	b.batchFails("b", "it was aborted")
	b.publish("riffle.j.in", series(1001, 1001)...)
	b.resultsAre("j", seriesRows(1, 1001))
}

func TestLostRowsOfAJobNamedBatchDoNotPassAsAborted(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	b.deploy("batch", copyJob)
	b.run("producer", "batch", b.write("in.jsonl", seriesRows(1, 1)), "--batch", "b")
	store := b.open("batch")
	results, err := b.js.Stream(t.Context(), store.ResultsStream())
	b.check(err)
	b.check(results.DeleteMsg(t.Context(), 1))
	extent, err := store.Extent(t.Context(), store.ResultsStream())
	b.check(err)
	if aborted, err := store.DeletedByAbort(t.Context(), &extent, 1, 1); aborted || err != nil || extent.Last != 2 {
		t.Errorf("that the first of %d messages went with an abort is %t, with the error %v", extent.Last, aborted, err)
	}
}

func TestNodesThatStartOnFullStorageFailTheBatchThatFilledIt(t *testing.T) {
	t.Parallel()
	atEachLimit(t, func(b *bed, limit func(int)) {
		b.deploy("j", copyJob)
		limit(smallStorage)
		b.publish("riffle.j.in", `{"n":1}`)
		maps, reduces := b.nodes(1)
		b.run("producer", "j", b.write("in.jsonl", padded(12)), "--batch", "b", "--part", "1/2")
		b.until("j", "has read the batch", func(s status) bool { return len(s.OpenBatches) == 1 && s.OpenBatches[0].Read == 12<<10 })
		maps[0].kill()
		reduces[0].kill()
		b.fillStorage()
		b.nodes(1)
		b.batchFails("b", "it does not fit")
		b.goesOnExactly()
	})
}

func TestABatchThatOutgrowsStreamsWhichMustHaveALimitFails(t *testing.T) {
	t.Parallel()
	b := newLimitedBed(t, 1, "", "max_file: 256MB, max_bytes_required: true, disk_max_stream_bytes: 10MB")
	b.deploy("j", copyJob)
	b.publish("riffle.j.in", `{"n":1}`)
	b.nodes(1)
	b.start("producer", "j", b.write("in.jsonl", padded(14)), "--batch", "b")
	b.batchFails("b", "it does not fit in the max_bytes of the job's streams")
	b.goesOnExactly()
}

func TestAJobThatHasLostABatchsFramesGoesOnWithoutThatBatch(t *testing.T) {
	t.Parallel()
	b := newBed(t)
	b.deploy("j", copyJob)
	b.start("mapnode")
	b.publish("riffle.j.in", `{"n":1}`)
	b.run("producer", "j", b.write("in.jsonl", padded(1)), "--batch", "b")
	b.until("j", "has read the batch", func(s status) bool { return s.Totals.Read == 1+1<<10 })
	frames, err := b.js.Stream(t.Context(), b.open("j").FrameStream(0))
	b.check(err)
	b.check(frames.Purge(t.Context()))
	b.start("reducenode")
	b.until("j", "has stopped", func(s status) bool { return strings.Contains(s.Failure, "`riffle abort` it, and deploy again") })
	b.run("riffle", "abort", "j", "--batch", "b")
	b.deploy("j", copyJob)
	b.batchFails("b", "it was aborted")
	b.goesOnExactly()
}

func TestReadersOfResultsGoOnPastAnAbortedBatch(t *testing.T) {
	t.Parallel()
	b := newServeBed(t)
	service := b.service(copyJob)
	b.deploy("next", "input: {stream: riffle_j_results}")
	b.publish("riffle.j.in", `{"n":1}`)
	position := service.rowsAre(client.Position{}, `{"n":1}`+"\n")
	b.resultsAre("next", `{"n":1}`+"\n")
	// With a reject, the abort leaves a hole in the results.
	b.publishWith("riffle.j.in", "not JSON", wire.BatchHeader, "b")
	b.run("riffle", "abort", "j", "--batch", "b")
	b.batchFails("b", "it was aborted")
	store := b.open("j")
	eventually(t, "the hole is there", func() bool {
		extent, err := store.Extent(t.Context(), store.ResultsStream())
		b.check(err)
		return extent.Holes > 0
	})
	b.goesOnExactly()
	b.resultsAre("next", `{"n":1}`+"\n"+`{"n":2}`+"\n")
	b.gapsAre("next", 0, 0)
	service.rowsAre(position, `{"n":2}`+"\n")
}
