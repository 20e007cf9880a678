//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

func TestLanesWhoseCommitsDoNotFitTogetherAllGetThrough(t *testing.T) {
	t.Parallel()
	const lanes, records, words = 4, 400, 12
	for name, limit := range map[string]string{"on a small account": smallStreams, "in a stream that was made small": "max_file: 8GB"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newLimitedBed(t, 1, "", limit)
			b.deploy("j", fmt.Sprintf("{lanes: %d, steps: [{explode: {w: words(line)}}]}", lanes))
			b.reconfigure("_frames0", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 8_000_000, jetstream.DiscardNew })
			// The rows of one message take 5 MB, and only a few of them can be kept.
			b.reconfigure("_j_results", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 1<<20, jetstream.DiscardOld })
			record := fmt.Sprintf(`{"line":%q,"pad":%q}`+"\n", strings.Repeat("ab ", words), strings.Repeat("x", 1000))
			for lane := range lanes {
				b.publish(fmt.Sprint("riffle.j.in.", lane), strings.Repeat(record, records))
			}
			b.nodes(1)
			b.hasRead("j", lanes*records)
			if rows := b.streamState("_j_results").LastSeq; rows != lanes*records*words {
				t.Errorf("there are %d rows, want %d", rows, lanes*records*words)
			}
		})
	}
}

func TestCommitsThatAreRefusedLeaveNoFrames(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", "lanes: 1")
	b.reconfigure("_frames0", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 1<<20, jetstream.DiscardNew })
	b.reconfigure("_commits", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 1, jetstream.DiscardNew })
	records := paddedRecords(400)
	b.publish("riffle.j.in", records)
	b.nodes(1)
	eventually(t, "more frames have been stored than fit", func() bool { return b.streamState("_frames0").LastSeq > 20 })
	b.reconfigure("_commits", func(c *jetstream.StreamConfig) { c.MaxBytes = -1 })
	b.resultsAre("j", records)
}

func TestLiveTrafficDoesNotPutOffAnAbort(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", copyJob)
	b.limitResults(2 << 20)
	b.nodes(1)
	b.run("producer", "j", b.write("in.jsonl", padded(6)), "--batch", "b", "--no-wait")
	store, tooLargeForACommit := b.open("j"), paddedRecords(40)
	eventually(t, "the batch is aborted", func() bool {
		b.publish("riffle.j.in", tooLargeForACommit)
		outlast(time.Second)
		aborts, err := store.Aborts(t.Context())
		return err == nil && len(aborts) > 0
	})
	b.batchFails("b", "it does not fit")
}

func TestBatchesThatCannotFitDoNotPutOffEachOthersAborts(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", "{lanes: 3, steps: [{explode: {w: words(line)}}]}")
	b.reconfigure("_frames0", func(c *jetstream.StreamConfig) { c.MaxBytes, c.Discard = 2_000_000, jetstream.DiscardNew })
	records := strings.Repeat(fmt.Sprintf(`{"line":%q,"pad":%q}`+"\n", strings.Repeat("ab ", 40), strings.Repeat("x", 1000)), 100)
	for lane := range 3 {
		_, err := b.js.PublishMsg(t.Context(), &nats.Msg{Subject: fmt.Sprint("riffle.j.in.", lane),
			Header: nats.Header{wire.BatchHeader: {fmt.Sprint("b", lane)}}, Data: []byte(records)})
		b.check(err)
	}
	b.nodes(1)
	for lane := range 3 {
		b.batchFails(fmt.Sprint("b", lane), "it does not fit")
	}
}

func TestAnAbortThatHasDeletedFramesWaitsForRoom(t *testing.T) {
	t.Parallel()
	b := newNATSBed(t, 1)
	b.deploy("j", copyJob)
	maps := b.start("mapnode")
	b.publish("riffle.j.in", `{"n":1}`)
	b.run("producer", "j", b.write("in.jsonl", padded(6)), "--batch", "b", "--no-wait")
	b.until("j", "has read the batch", func(s status) bool { return s.Totals.Read == 1+6<<10 })
	maps.kill()
	other := b.stream(jetstream.StreamConfig{Name: "other", Subjects: []string{"other"}})
	for range 60 {
		_, err := b.js.Publish(t.Context(), "other", make([]byte, 512<<10))
		b.check(err)
	}
	b.limitServer(16 << 20)
	abort := b.start("riffle", "abort", "j", "--batch", "b")
	abort.says("the batch's frames are deleted, and its abort is not yet noted; waiting for room")
	b.check(other.Purge(t.Context()))
	b.nodes(1)
	abort.exits(0)
	b.batchFails("b", "it was aborted")
	b.goesOnExactly()
}
