package driver_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

var (
	lane0     = wire.Task{Index: 0}
	lane1     = wire.Task{Index: 1}
	partition = wire.Task{Stage: 1}
)

func TestACommitIsStoredOnlyAtItsFence(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		f.same("the last commit of a new task", must(f.log.LastCommit(f.ctx, lane0)) == nil, true)
		first := f.commit(lane0)
		f.commit(lane1)
		second := f.commit(lane0)
		for _, stale := range []wire.Sequence{0, first, second + 1} {
			_, err := f.log.Commit(f.ctx, f.job.Origin(lane0), stale)
			f.failsAs("a commit at another fence", err, driver.Fenced)
		}
		last := must(f.log.LastCommit(f.ctx, lane0))
		f.same("the last commit", []any{last.Sequence, last.Task, last.Number}, []any{wire.Sequence(3), lane0, uint64(2)})
	})
}

func TestATrimmedLastCommitResetsItsFence(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		first := f.commit(lane0)
		f.check(f.log.Trim(f.ctx, f.job.LogStream(), first+1))
		f.same("the last commit", must(f.log.LastCommit(f.ctx, lane0)) == nil, true)
		f.same("a commit with no fence", must(f.log.Commit(f.ctx, f.job.Origin(lane0), 0)), first+1)
	})
}

func TestAStoredCommitDoesNotChangeWithItsWriter(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		c := f.job.Origin(lane0)
		must(f.log.Commit(f.ctx, c, 0))
		c.Floor[0] = 7
		f.same("the floor", must(f.log.LastCommit(f.ctx, lane0)).Floor, []wire.Sequence{0})
	})
}

func TestACursorDeliversItsCommitsInOrder(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		for _, t := range []wire.Task{lane0, lane0, partition, lane1, lane0, partition} {
			f.commit(t)
		}
		f.check(f.log.Trim(f.ctx, f.job.LogStream(), 2))
		cursor := must(f.log.FollowCommits(f.ctx, 0, f.job.LogFilter(partition)...))
		defer cursor.Close()
		var sequences, latest []wire.Sequence
		for _, c := range drain(f, cursor) {
			sequences = append(sequences, c.Sequence)
			if c.Latest {
				latest = append(latest, c.Sequence)
			}
		}
		f.same("the lanes' commits", sequences, []wire.Sequence{2, 4, 5})
		f.same("the latest", latest, []wire.Sequence{5})
		f.same("the position", cursor.Position(), wire.Sequence(6))
		f.same("the mark", cursor.Mark(), f.extent(f.job.LogStream()).Mark)
		f.same("a message past the end", must(cursor.Next(f.ctx)) == nil, true)
	})
}

func TestACursorSignalsWhatArrives(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		cursor := must(f.log.FollowCommits(f.ctx, 0, f.job.CommitSubject(lane1)))
		defer cursor.Close()
		f.same("a commit of an empty log", must(cursor.Poll()) == nil, true)
		f.commit(lane0)
		sequence := f.commit(lane1)
		f.await(cursor.Ready())
		f.same("that one is buffered", cursor.Buffered(), true)
		_, drained, err := cursor.Check(f.ctx)
		f.check(err)
		f.same("that it is drained", drained, false)
		f.same("the commit", must(cursor.Poll()).Sequence, sequence)
		f.same("that another is buffered", cursor.Buffered(), false)
	})
}

func TestFramesAreReadUntilTheyAreDeleted(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		blocks := [][]state.Block{{[]byte("small"), bytes.Repeat([]byte("large"), f.job.MessageBytes/2)}, {[]byte("inline")}, {[]byte("other")}}
		put := func() *wire.Commit {
			c := &wire.Commit{Task: lane0, Sends: []wire.Send{{Batch: "b"}, {Batch: "b", Inline: [][]byte{blocks[1][0]}}, {Batch: "b", Cargo: wire.Rejects}}}
			f.check(f.log.PutFrames(f.ctx, c, blocks))
			return c
		}
		trimmed, takenBack, kept := put(), put(), put()
		f.same("the frames of an inline send", len(kept.Sends[1].Frames), 0)
		f.same("that frames come in order", slices.Max(takenBack.Sends[2].Frames) < slices.Min(kept.Sends[0].Frames), true)
		f.check(f.log.TakeBackFrames(f.ctx, takenBack))
		f.check(f.log.Trim(f.ctx, f.job.FrameStream(0), trimmed.Sends[0].Frames[1]))
		for i := range kept.Sends {
			f.same("that the blocks are whole", reflect.DeepEqual(must(f.log.Blocks(f.ctx, &kept.Sends[i])), blocks[i]), true)
		}
		for _, send := range []wire.Send{trimmed.Sends[0], takenBack.Sends[0], takenBack.Sends[2]} {
			_, err := f.log.Blocks(f.ctx, &send)
			f.failsAs("a send that lacks a frame", err, driver.Lost)
		}
	})
}

func (f *fixture) putCheckpoint(t wire.Task, blocks ...string) wire.Blob {
	return must(f.log.PutCheckpoint(f.ctx, t, 1, func(write func([]byte) error) error {
		var reused []byte
		for _, block := range blocks {
			reused = append(reused[:0], block...)
			f.check(write(reused))
		}
		return nil
	}))
}

func (f *fixture) readCheckpoint(blob wire.Blob) (blocks []string, err error) {
	for next := f.log.OpenBlob(f.ctx, blob); ; {
		block, err := next()
		if errors.Is(err, io.EOF) {
			return blocks, nil
		} else if err != nil {
			return nil, err
		}
		blocks = append(blocks, string(block))
	}
}

func TestASweepTakesOnlyATasksEarlierCheckpoints(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		earlier, others := f.putCheckpoint(lane0, "earlier"), f.putCheckpoint(lane1, "another task's")
		committed, later, dropped := f.putCheckpoint(lane0, "head", "", "run"), f.putCheckpoint(lane0, "a rival's"), f.putCheckpoint(lane0, "dropped")
		f.check(f.log.SweepCheckpoints(f.ctx, lane0, committed))
		f.check(f.log.DropCheckpoint(f.ctx, dropped))
		f.same("the committed one", must(f.readCheckpoint(committed)), []string{"head", "", "run"})
		f.same("another task's", must(f.readCheckpoint(others)), []string{"another task's"})
		f.same("a later one", must(f.readCheckpoint(later)), []string{"a rival's"})
		for _, blob := range []wire.Blob{earlier, dropped} {
			_, err := f.readCheckpoint(blob)
			f.failsAs("a checkpoint that was deleted", err, driver.Lost)
		}
	})
}

func TestAnInputHasItsSubjectsHeadersAndCuts(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		header, stream := wire.Header{Batch: "b", Format: "csv", Seq: 3, Numbered: true}, f.job.InputStream()
		for _, lane := range []int{0, 0, 1, 0} {
			f.publish(stream, f.job.LaneSubject(lane), header, "records")
		}
		f.check(f.log.MarkAborted(f.ctx, "b", "no room"))
		cuts := []wire.Cut{{Subject: f.job.Public("in.*"), Through: 3}, {Subject: f.job.EndSubject(), Through: 4}}
		got := f.read(driver.Input{Stream: stream, Filter: f.job.LaneFilter(0), After: 1, Cuts: cuts})
		records := func(sequence wire.Sequence) task.Message {
			return task.Message{Sequence: sequence, Subject: f.job.LaneSubject(0), Header: header, Data: []byte("records")}
		}
		f.same("the messages", got, []driver.Message{{Message: records(2), BeforeCut: true}, {Message: records(4)},
			{Message: task.Message{Sequence: 5, Subject: f.job.EndSubject(), Header: wire.Header{Batch: "b", Abort: "no room"}}}})

		f.publish(sourceStream, "events.ours", header, "records")
		foreign := f.read(driver.Input{Stream: sourceStream, Filter: []string{"events.ours"}, Foreign: true})
		f.same("the header in a user's stream", foreign[0].Header, wire.Header{Format: "csv"})
	})
}

func TestOnlyAnAuditDeliversGaps(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		for _, subject := range []string{"ours", "ours", "ours", "other", "other", "other", "ours", "ours"} {
			f.publish(sourceStream, "events."+subject, wire.Header{}, "records")
		}
		f.check(f.log.Trim(f.ctx, sourceStream, 3))
		for _, sequence := range []wire.Sequence{4, 5, 8} {
			f.delete(sourceStream, sequence)
		}
		extent := f.extent(sourceStream)
		f.same("the extent", []uint64{uint64(extent.First), uint64(extent.Last), extent.Messages, extent.Holes}, []uint64{3, 8, 3, 3})
		read := func(audit bool) (got [][2]uint64) {
			for _, m := range f.read(driver.Input{Stream: sourceStream, Filter: []string{"events.ours"}, Audit: audit}) {
				got = append(got, [2]uint64{uint64(m.Sequence), m.Missing})
			}
			return got
		}
		f.same("what a filter delivers", read(false), [][2]uint64{{3, 0}, {7, 0}})
		f.same("what an audit delivers", read(true), [][2]uint64{{2, 2}, {3, 0}, {5, 2}, {7, 0}, {8, 1}})
		f.same("that an abort left the gap", must(f.log.DeletedByAbort(f.ctx, sourceStream, task.Gap{First: 4, Last: 5})), false)
	})
}

func TestAnExtentShowsAnEmptyStreamAndAMissingOne(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		ends := func() []wire.Sequence {
			extent := must(f.log.RecentExtent(f.ctx, sourceStream, 0))
			return []wire.Sequence{extent.First, extent.Last}
		}
		f.same("a new stream", ends(), []wire.Sequence{0, 0})
		f.publish(sourceStream, "events.ours", wire.Header{}, "records")
		f.check(f.log.Trim(f.ctx, sourceStream, 2))
		f.same("a trimmed stream", ends(), []wire.Sequence{2, 1})
		retention := f.extent(sourceStream).Retention
		f.same("what it may drop", []any{retention.DropsOldest(), retention.DropsWithin(), retention.Sparse(), retention.MayHaveDropped(0)}, []any{false, "", false, false})
		f.same("which streams hold results", []bool{wire.HoldsResults(sourceStream), wire.HoldsResults(f.job.ResultsStream())}, []bool{false, true})
		_, err := f.log.Extent(f.ctx, "missing")
		f.failsAs("a missing stream", err, driver.NoStream)
	})
}

func TestAMarkOfAnotherHistoryIsRefused(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		var marks []wire.Mark
		for range 3 {
			f.publish(sourceStream, "events.ours", wire.Header{}, "records")
			marks = append(marks, f.extent(sourceStream).Mark)
		}
		rejoin := func(mark wire.Mark) []any {
			position, forked, err := f.log.Rejoin(f.ctx, sourceStream, mark.Sequence, mark, 0)
			f.check(err)
			return []any{position, forked}
		}
		f.check(f.log.Verify(f.ctx, sourceStream, marks[1]))
		f.same("where a reader of this history goes on", rejoin(marks[1]), []any{wire.Sequence(2), false})
		for _, other := range []wire.Mark{{Sequence: 3, Stored: marks[0].Stored}, {Sequence: 4, Stored: marks[0].Stored}} {
			f.failsAs("its check", f.log.Verify(f.ctx, sourceStream, other), driver.Diverged)
			_, err := f.log.FollowInput(f.ctx, driver.Input{Stream: sourceStream, Filter: []string{"events.ours"}, After: other.Sequence, Mark: other})
			f.failsAs("a cursor from it", err, driver.Diverged)
			f.same("where its reader goes on", rejoin(other), []any{wire.Sequence(1), true})
		}
	})
}

func row(sequence wire.Sequence, data string) *wire.Result {
	return &wire.Result{Sequence: sequence, Kind: wire.ResultRows, Output: wire.DefaultOutput, Data: []byte(data)}
}

func TestEachResultIsStoredOnce(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		write := func(w driver.ResultWriter, results ...*wire.Result) error {
			for _, r := range results {
				if err := w.Write(f.ctx, r); err != nil {
					return err
				}
			}
			return w.Flush(f.ctx)
		}
		owner, stale := must(f.log.OpenResults(f.ctx)), must(f.log.OpenResults(f.ctx))
		f.check(write(owner, row(1, "a"), row(2, "b")))
		f.failsAs("a stale owner's result", write(stale, row(1, "stale")), driver.Fenced)

		next := must(f.log.OpenResults(f.ctx))
		f.same("the last result at a start", next.Last(), wire.Sequence(2))
		f.check(write(next, row(1, "replayed"), row(2, "replayed"), row(3, "c")))
		f.failsAs("a result after a gap", write(next, row(5, "e")), driver.Fenced)

		f.same("the last result", f.extent(f.job.ResultsStream()).Last, wire.Sequence(3))
		for i, data := range []string{"a", "b", "c"} {
			f.check(f.log.VerifyResult(f.ctx, row(wire.Sequence(i+1), data)))
		}
		f.failsAs("another result in the place of one", f.log.VerifyResult(f.ctx, row(2, "replayed")), driver.Diverged)
	})
}

func TestNothingIsAbortedAtFirst(t *testing.T) {
	onEachLog(t, func(f *fixture) {
		f.same("the aborts", len(must(f.log.Aborts(f.ctx))), 0)
		discarded, _, err := must(f.log.OpenResults(f.ctx)).Discard(f.ctx, &wire.Result{Sequence: 1, Kind: wire.ResultDone, Batch: "b"}, 1)
		f.check(err)
		f.same("that a summary is discarded", discarded, false)
		var writes int
		err = f.log.WithReserve(f.ctx, func() error {
			writes++
			return io.ErrClosedPipe
		})
		f.same("a write that fails with room", []any{writes, err}, []any{1, io.ErrClosedPipe})
	})
}
