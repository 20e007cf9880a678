package driver

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// dropAborted takes aborted batches out of an entry.
func (a *attempt) dropAborted(e *task.Entry) {
	for _, abort := range a.aborts.Pending() {
		a.job.Drop(e, abort)
	}
}

// blocks returns what a send of the log's given entry carries, or nothing if an abort has deleted that.
func (a *attempt) blocks(ctx context.Context, entry wire.Sequence, send *wire.Send) ([]state.Block, error) {
	blocks, err := a.log.Blocks(ctx, send)
	if a.log.Classify(err) != Lost || send.Cargo == wire.Counts || send.Batch.Live() {
		return blocks, err
	}
	if a.aborts.Covers(send.Batch, entry) {
		return nil, nil
	}
	spent, failure := a.log.ReserveWasSpent(ctx)
	if failure != nil {
		return nil, failure
	}
	now, failure := a.log.Aborts(ctx)
	switch {
	case failure != nil:
		return nil, failure
	// An abort that has used up the reserve may delete frames before it is noted.
	case spent || now.Covers(send.Batch, entry):
		return nil, fmt.Errorf("frames of the batch %s are gone, as when it is being aborted", send.Batch)
	}
	return nil, fmt.Errorf("%w; it is of the batch %s, without which the job can go on: `riffle abort` it, and deploy again", err, send.Batch)
}

// HasHeard reports whether the job has any trace of a batch, short of its summary.
func (d *Driver) HasHeard(ctx context.Context, batch wire.BatchID) (bool, error) {
	// A batch moves from the input to the tasks, so the tasks are asked again after the input.
	for _, look := range []func(context.Context, wire.BatchID) (bool, error){d.tasksKnow, d.inputHas, d.tasksKnow} {
		if found, err := look(ctx, batch); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (d *Driver) tasksKnow(ctx context.Context, batch wire.BatchID) (bool, error) {
	last, err := d.LastCommit(ctx, d.job.Publisher())
	if err != nil {
		return false, err
	}
	if last.Account != nil && slices.ContainsFunc(last.Account.Open, func(p wire.Progress) bool { return p.Batch == batch }) {
		return true, nil
	}
	for index := range d.job.Lanes {
		lane, _, err := d.RecallLane(ctx, index)
		if err != nil {
			return false, err
		}
		if lane.Knows(batch) {
			return true, nil
		}
	}
	return false, nil
}

func (d *Driver) inputHas(ctx context.Context, batch wire.BatchID) (bool, error) {
	extent, err := d.log.Extent(ctx, d.job.InputStream())
	if err != nil || extent.Messages == 0 {
		return false, err
	}
	input, err := d.log.FollowInput(ctx, Input{Stream: d.job.InputStream(), Filter: []string{d.job.Public(">")}, After: extent.First - 1})
	if err != nil {
		return false, err
	}
	defer input.Close()
	for input.Position() < extent.Last {
		m, err := input.Next(ctx)
		if m == nil {
			return false, err
		}
		if m.Header.Batch == batch {
			return true, nil
		}
	}
	return false, nil
}
