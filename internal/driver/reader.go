package driver

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// tidyEvery is how often a reader commits for the sake of trimming alone.
const tidyEvery = time.Second

// reader is a task that folds over the commit log, with its effects on anything but that log.
type reader interface {
	Load(task.Blocks, state.OpenRun) error
	Wants(*wire.Commit, *wire.Send) bool
	Current() bool
	Sealed() bool
	MustCommit() bool
	Position() wire.Sequence
	Taken() uint64
	Needs() []wire.Sequence
	Step() *task.Entry
	Bytes() int64
	Held() wire.Held
	HasTables() bool
	SaveTables(state.PutRun) (task.SavedTables, error)
	Save(number uint64, write func([]byte) error) error

	// read also gets the time at which the entry was stored, and whether the next has arrived.
	read(ctx context.Context, e *task.Entry, stored record.Instant, backlogged bool) error

	// send starts the effects of what was read, and flush finishes them.
	send(ctx context.Context) error
	flush(ctx context.Context) error
	// tidy is called now and then, and reports whether there is reason to commit.
	tidy(ctx context.Context, asleep bool) (bool, error)
}

// readerAttempt feeds a reader from the commit log.
type readerAttempt struct {
	*attempt
	reader  reader
	cursor  Cursor[StoredCommit]
	poll    *poller
	started time.Time
	// replayed is set once the reader has read all that its last commit covers.
	replayed bool
	// quiet is set if it has been sent nothing since it last tidied.
	quiet bool
}

// loadCheckpoint restores a reader's, if it has one.
func (a *attempt) loadCheckpoint(ctx context.Context, r reader) error {
	blob := a.journal.Last.Recovery.Checkpoint
	if blob.Frames == 0 {
		return nil
	}
	next := a.log.OpenBlob(ctx, blob)
	return r.Load(func() ([]byte, error) {
		block, err := next()
		a.savedBytes += int64(len(block))
		return block, err
	}, func(run wire.Blob) func() ([]byte, error) { return a.log.OpenBlob(ctx, run) })
}

// runReader takes a reader that has loaded its checkpoint.
func (a *attempt) runReader(ctx context.Context, reader reader) error {
	cursor, err := a.log.FollowCommits(ctx, max(a.journal.Last.Recovery.Replay, 1)-1, a.job.LogFilter(a.task)...)
	if err != nil {
		return err
	}
	defer cursor.Close()
	a.noteReading(wire.Reading{Task: a.task, Position: a.journal.Last.Position, Commits: a.journal.Last.Taken})
	r := &readerAttempt{attempt: a, reader: reader, cursor: cursor, poll: newPoller(a.clock, tidyEvery), started: a.clock.Now()}
	return serve(ctx, r.wait, r.stopIfFinished, r.releaseFloor, r.tickIfDue, r.pollLog, r.updateIfDue)
}

func (r *readerAttempt) wait(ctx context.Context) error {
	deadline := r.poll.due
	if at, due := r.nextUpdate(); due && at.Before(deadline) {
		deadline = at
	}
	return r.clock.Wait(ctx, deadline, Signals{r.cursor.Ready()})
}

// releaseFloor commits before a reader that has replayed goes on, if it keeps frames from being
// trimmed. It may have been refused room for its own, and would be again.
func (r *readerAttempt) releaseFloor(ctx context.Context) (bool, error) {
	if r.replayed || !r.reader.Current() {
		return false, nil
	}
	r.replayed = true
	if !r.holdsFloor() {
		return false, nil
	}
	return true, r.commit(ctx, false)
}

func (r *readerAttempt) pollLog(ctx context.Context) (bool, error) {
	c, err := r.cursor.Poll()
	if c == nil {
		r.buckets.release()
		return false, err
	}
	r.poll.wake()
	if err := r.buckets.cover(ctx, r.job.LogStream(), c.Sequence, r.cursor); err != nil {
		return true, err
	}
	if err := r.readEntry(ctx, c); err != nil {
		return true, err
	}
	save := c.Latest && r.wantsCheckpoint(r.reader.Bytes)
	if !save {
		if save, err = r.checkpointPays(false); err != nil {
			return true, err
		}
	}
	if err := r.conclude(ctx, verdict{caughtUp: c.Latest, save: save}); err != nil {
		return true, err
	}
	r.noteReading(wire.Reading{Task: r.task, Position: r.reader.Position(), Commits: r.reader.Taken()})
	return true, nil
}

func (r *readerAttempt) readEntry(ctx context.Context, c *StoredCommit) (err error) {
	e := &task.Entry{Sequence: c.Sequence, Commit: c.Commit, Blocks: make([][]state.Block, len(c.Sends))}
	for i := range c.Sends {
		if send := &c.Sends[i]; r.reader.Wants(c.Commit, send) {
			r.quiet = false
			r.journal.Received(send)
			if e.Blocks[i], err = r.blocks(ctx, c.Sequence, send); err != nil {
				return err
			}
		}
	}
	return r.reader.read(ctx, e, c.Stored, r.poll != nil && r.cursor.Buffered())
}

func (r *readerAttempt) tickIfDue(ctx context.Context) (bool, error) {
	if !r.poll.isDue() {
		return false, nil
	}
	caughtUp, err := r.checkLog(ctx, r.cursor)
	if err != nil {
		return true, err
	}
	due, err := r.reader.tidy(ctx, r.poll.asleep)
	if err != nil {
		return true, err
	}
	due = due || r.holdsFloor()
	save := r.wantsCheckpoint(r.reader.Bytes) || r.journal.CheckpointFrees(r.reader.Position(), r.reader.Needs(), r.reader.Bytes()) ||
		r.journal.HoldsStaleRuns(r.reader.Held())
	if !save {
		if save, err = r.checkpointPays(r.quiet); err != nil {
			return true, err
		}
	}
	r.quiet = true
	if due || save {
		r.poll.wake()
	}
	r.poll.reschedule()
	return true, r.conclude(ctx, verdict{caughtUp: caughtUp, commit: due, save: save})
}

// verdict is what an entry or a tick calls for.
type verdict struct {
	// caughtUp is set if the reader has read what was the log's last entry.
	caughtUp bool
	// commit asks for a commit, and save for one with a checkpoint.
	commit, save bool
}

func (r *readerAttempt) conclude(ctx context.Context, v verdict) error {
	switch {
	case r.reader.Current() && (v.commit || v.save || r.reader.MustCommit()):
		return r.commit(ctx, v.save)
	case v.caughtUp && r.cursor.Buffered():
		return r.reader.send(ctx)
	case v.caughtUp:
		return r.reader.flush(ctx)
	}
	return nil
}

// commit covers all that the reader has read, whose effects must therefore be stored first.
func (r *readerAttempt) commit(ctx context.Context, save bool) error {
	if err := r.reader.flush(ctx); err != nil {
		return err
	}
	var state *checkpoint
	if save {
		state = checkpointOf(r.reader)
	}
	return r.attempt.commit(ctx, r.reader.Step(), state)
}

func checkpointOf(r reader) *checkpoint {
	state := &checkpoint{save: r.Save, bytes: r.Bytes, needs: r.Needs()}
	if r.HasTables() {
		state.saveTables = r.SaveTables
	}
	return state
}

// checkpointPays writes a checkpoint to nowhere for its size, if it is time to.
func (r *readerAttempt) checkpointPays(quiet bool) (bool, error) {
	if !r.reader.Current() {
		return false, nil
	}
	var left int64
	r.View(func(c *task.LastCommits) { left = r.journal.CheckpointBudget(c, quiet) })
	if quiet {
		left = max(left, r.journal.RenewalBudget(r.reader.Needs(), r.savedBytes))
	}
	if left == 0 {
		return false, nil
	}
	err := r.reader.Save(0, func(block []byte) error {
		left -= int64(len(block))
		return nil
	})
	return left >= 0, err
}
