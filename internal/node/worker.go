package node

import (
	"context"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// worker is one owner of one task.
type worker struct {
	*crew
	task    wire.Task
	journal *task.Journal
	// aborts are the job's as of the worker's start.
	aborts wire.Aborts
	// quiet is set if a reader has been sent nothing since it last tidied.
	quiet bool
	// savedBytes is the size of a reader's last checkpoint.
	savedBytes int64
}

// checkpoint is a task's state, to be stored with a commit.
type checkpoint struct {
	save  func(number uint64, write func([]byte) error) error
	bytes func() int64
	needs []wire.Sequence
}

// open reads the task's last commit from the log's leader.
func (w *worker) open(ctx context.Context) (*task.Journal, error) {
	last := task.Entry{Commit: w.job.Origin(w.task)}
	m, err := w.store.LastCommit(ctx, w.task)
	if m != nil {
		last.Sequence = m.Sequence
		last.Commit, err = w.job.DecodeCommit(m.Data)
	}
	return task.NewJournal(w.job, last), err
}

// commit makes one step of the task happen. state may be nil.
func (w *worker) commit(ctx context.Context, e *task.Entry, state *checkpoint) (err error) {
	w.dropAborted(e)
	for blocked := len(e.Sends) > 0; blocked; {
		changed := w.view(func(b *task.Board) { blocked = w.journal.Blocked(b) })
		if blocked {
			select {
			case <-changed:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
	w.journal.Pack(e)
	var tried bool
	defer func() {
		if broker.IsFull(err) && (!tried || w.store.NeverStores(err)) {
			w.takeBack(ctx, e.Commit)
		}
	}()
	if err := w.store.PutFrames(ctx, e.Commit, e.Blocks); err != nil {
		return err
	}
	if state != nil {
		number := w.journal.Last.Number + 1
		w.savedBytes = 0
		blob, err := w.store.PutCheckpoint(ctx, w.task, number, func(write func([]byte) error) error {
			return state.save(number, func(block []byte) error {
				w.savedBytes += int64(len(block))
				return write(block)
			})
		})
		if err != nil {
			// If this fails too, the next checkpoint sweeps it away.
			_ = w.store.DropCheckpoint(ctx, blob)
			return err
		}
		w.view(func(b *task.Board) { w.journal.Checkpointed(e, blob, state.bytes(), state.needs, b) })
	}
	w.view(func(b *task.Board) { w.journal.Seal(e, b) })
	tried = true
	if err := w.storeCommit(ctx, e); err != nil {
		return err
	}
	w.journal.Committed(e)
	w.note(e.Sequence, e.Commit)
	if state != nil {
		// What this leaves goes with the next checkpoint.
		_ = w.store.SweepCheckpoints(ctx, w.task, e.Recovery.Checkpoint)
	}
	return nil
}

// takeBack deletes the frames of a commit that lacked room. A trim takes them only behind a later
// commit's, for which they would leave no room.
func (w *worker) takeBack(ctx context.Context, c *wire.Commit) {
	// What stays, as without the permission, goes with a later commit's frames.
	if w.store.TakeBackFrames(ctx, c) == nil {
		w.noteTakenBack(c)
	}
}

// wantsCheckpoint asks for the size of the state, which takes time, only if it matters.
func (w *worker) wantsCheckpoint(stateBytes func() int64) (wanted bool) {
	w.view(func(b *task.Board) { wanted = w.journal.WantsCheckpoint(b, 0) })
	if wanted {
		bytes := stateBytes()
		w.view(func(b *task.Board) { wanted = w.journal.WantsCheckpoint(b, bytes) })
	}
	return wanted
}

func (w *worker) holdsFloor() (holds bool) {
	w.view(func(b *task.Board) { holds = w.journal.HoldsFloor(b) })
	return holds
}
