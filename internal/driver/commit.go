package driver

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// checkpoint is a task's state, to be stored with a commit.
type checkpoint struct {
	save  func(number uint64, write func([]byte) error) error
	bytes func() int64
	needs []wire.Sequence
	// saveTables may be nil. It leaves in tables all that the checkpoint names.
	saveTables func(state.PutRun) (task.SavedTables, error)
	tables     task.SavedTables
}

// commit makes one step of the task happen. state may be nil.
func (a *attempt) commit(ctx context.Context, e *task.Entry, state *checkpoint) error {
	a.dropAborted(e)
	if err := a.awaitQuota(ctx, e); err != nil {
		return err
	}
	a.journal.Pack(e)
	if err := a.log.PutFrames(ctx, e.Commit, e.Blocks); err != nil {
		return a.takeBack(ctx, e, err)
	}
	if err := a.putCheckpoint(ctx, e, state); err != nil {
		return a.takeBack(ctx, e, err)
	}
	if err := a.putCommit(ctx, e); err != nil {
		if a.log.NeverStores(err) {
			return a.takeBack(ctx, e, err)
		}
		return err
	}
	a.journal.Committed(e)
	a.note(e.Sequence, e.Commit)
	if state != nil {
		// What this leaves goes with the next checkpoint.
		_ = a.log.SweepCheckpoints(ctx, a.task, e.Recovery.Checkpoint)
		if state.saveTables != nil {
			_ = a.log.SweepRuns(ctx, a.task, e.Recovery.Checkpoint, state.tables.Runs)
		}
	}
	return nil
}

// awaitQuota waits until the task's readers are ready for what e sends.
func (a *attempt) awaitQuota(ctx context.Context, e *task.Entry) error {
	if len(e.Sends) == 0 {
		return nil
	}
	for {
		var blocked bool
		changed := a.View(func(c *task.LastCommits) { blocked = a.journal.Blocked(c) })
		if !blocked {
			return nil
		}
		if err := a.clock.Wait(ctx, time.Time{}, Signals{changed}); err != nil {
			return err
		}
	}
}

// putCheckpoint stores state, unless that is nil, and makes e name it.
func (a *attempt) putCheckpoint(ctx context.Context, e *task.Entry, state *checkpoint) (err error) {
	if state == nil {
		return nil
	}
	var begun []wire.Blob
	defer func() {
		for i := 0; err != nil && i < len(begun); i++ {
			// If this fails too, the next checkpoint sweeps it away.
			_ = a.log.DropCheckpoint(ctx, begun[i])
		}
	}()
	if state.saveTables != nil {
		state.tables, err = state.saveTables(func(fill func(write func([]byte) error) error) (wire.Blob, error) {
			run, err := a.log.PutRun(ctx, a.task, fill)
			begun = append(begun, run)
			return run, err
		})
		if err != nil {
			return err
		}
	}
	number := a.journal.Last.Number + 1
	blob, err := a.log.PutCheckpoint(ctx, a.task, number, func(write func([]byte) error) error {
		a.savedBytes = 0
		return state.save(number, func(block []byte) error {
			a.savedBytes += int64(len(block))
			return write(block)
		})
	})
	if err != nil {
		begun = append(begun, blob)
		return err
	}
	a.View(func(c *task.LastCommits) {
		a.journal.Checkpointed(e, blob, state.bytes(), state.tables.Bytes, state.needs, c)
	})
	return nil
}

// putCommit gives up the job's reserve for a commit that an aborted batch may be waiting for.
func (a *attempt) putCommit(ctx context.Context, e *task.Entry) error {
	a.View(func(c *task.LastCommits) { a.journal.Complete(e, c) })
	put := func() (err error) {
		e.Sequence, err = a.log.Commit(ctx, e.Commit, a.journal.Last.Sequence)
		return err
	}
	if len(a.aborts.Pending()) == 0 {
		return put()
	}
	return a.log.WithReserve(ctx, put)
}

// takeBack returns the cause for which e will never be stored. If that is a lack of room, it first
// deletes e's frames: a trim takes them only behind a later commit's, for which they would leave no room.
func (a *attempt) takeBack(ctx context.Context, e *task.Entry, cause error) error {
	// What stays, as without the permission, goes with a later commit's frames.
	if a.log.Classify(cause) == Full && a.log.TakeBackFrames(ctx, e.Commit) == nil {
		a.noteTakenBack(e.Commit)
	}
	return cause
}

// wantsCheckpoint asks for the size of the state, which takes time, only if it matters.
func (a *attempt) wantsCheckpoint(stateBytes func() int64) (wanted bool) {
	a.View(func(c *task.LastCommits) { wanted = a.journal.WantsCheckpoint(c, 0) })
	if wanted {
		bytes := stateBytes()
		a.View(func(c *task.LastCommits) { wanted = a.journal.WantsCheckpoint(c, bytes) })
	}
	return wanted
}

func (a *attempt) holdsFloor() (holds bool) {
	a.View(func(c *task.LastCommits) { holds = a.journal.HoldsFloor(c) })
	return holds
}
