package node

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// readAborts must come after the task's last commit was read.
func (w *worker) readAborts(ctx context.Context) (err error) {
	if w.local == nil {
		w.aborts, err = w.store.Aborts(ctx)
	}
	return err
}

// dropAborted takes aborted batches out of an entry.
func (w *worker) dropAborted(e *task.Entry) {
	for _, a := range w.aborts.Pending() {
		w.job.Drop(e, a)
	}
}

// storeCommit gives up the job's reserve for a commit that an aborted batch may be waiting for.
func (w *worker) storeCommit(ctx context.Context, e *task.Entry) error {
	store := func() (err error) {
		e.Sequence, err = w.store.Commit(ctx, e.Commit, w.journal.Last.Sequence)
		return err
	}
	if len(w.aborts.Pending()) == 0 {
		return store()
	}
	return w.store.WithReserve(ctx, store)
}

// blocks returns what a send of the log's given entry carries, or nothing if an abort has deleted that.
func (w *worker) blocks(ctx context.Context, entry wire.Sequence, send *wire.Send) ([]state.Block, error) {
	blocks, err := w.store.Blocks(ctx, send)
	if !errors.Is(err, broker.ErrLost) || send.Cargo == wire.Counts || send.Batch.Live() || w.local != nil {
		return blocks, err
	}
	if w.aborts.Covers(send.Batch, entry) {
		return nil, nil
	}
	spent, failure := w.store.ReserveWasSpent(ctx)
	if failure != nil {
		return nil, failure
	}
	now, failure := w.store.Aborts(ctx)
	switch {
	case failure != nil:
		return nil, failure
	// An abort that has used up the reserve may delete frames before it is noted.
	case spent || now.Covers(send.Batch, entry):
		return nil, fmt.Errorf("frames of the batch %s are gone, as when it is being aborted", send.Batch)
	}
	return nil, fmt.Errorf("%w; it is of the batch %s, without which the job can go on: `riffle abort` it, and deploy again", err, send.Batch)
}

// endAborted takes a message of an aborted batch that an entry of the log has released.
func endAborted(ctx context.Context, p *task.Publisher, out *broker.AbortingWriter, r *wire.Result, entry wire.Sequence) error {
	if !r.EndsBatch() {
		return nil
	}
	summary, err := out.End(ctx, r, entry)
	p.Renumber(summary)
	return err
}

// HasHeard reports whether a job has any trace of a batch, short of its summary.
func HasHeard(ctx context.Context, job *task.Job, store broker.Store, batch wire.Batch) (bool, error) {
	c := newCrew(job, store)
	// A batch moves from the input to the tasks, so the tasks are asked again after the input.
	for _, look := range []func(context.Context, wire.Batch) (bool, error){c.tasksKnow, c.inputHas, c.tasksKnow} {
		if found, err := look(ctx, batch); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (c *crew) tasksKnow(ctx context.Context, batch wire.Batch) (bool, error) {
	journal, err := (&worker{crew: c, task: c.job.Publisher()}).open(ctx)
	if err != nil {
		return false, err
	}
	if account := journal.Last.Account; account != nil && slices.ContainsFunc(account.Open, func(p wire.Progress) bool { return p.Batch == batch }) {
		return true, nil
	}
	for index := range c.job.Lanes {
		l, err := c.recall(ctx, index)
		if err != nil {
			return false, err
		}
		if l.lane.Knows(batch) {
			return true, nil
		}
	}
	return false, nil
}

func (c *crew) inputHas(ctx context.Context, batch wire.Batch) (bool, error) {
	extent, err := c.store.Extent(ctx, c.store.InputStream())
	if err != nil || extent.Messages == 0 {
		return false, err
	}
	input, err := c.store.Follow(ctx, c.store.InputStream(), extent.First-1, c.store.Public(">"))
	if err != nil {
		return false, err
	}
	defer input.Close()
	for input.Position < extent.Last {
		m, err := input.Next(ctx)
		if m == nil {
			return false, err
		}
		if h, _ := wire.ParseHeader(m.Header); h.Batch == batch {
			return true, nil
		}
	}
	return false, nil
}
