package driver

import (
	"context"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// These bring the partitions of a stage to one place in the log, and give them other state there. They are
// for a job whose tasks nobody runs. Each may be cut off and called again, by several processes at once.

// Fence commits a step of a task in which nothing happens, so that no earlier owner can commit another. It returns its place in the log.
func (d *Driver) Fence(ctx context.Context, t wire.Task) (wire.Sequence, error) {
	const maxTries = 100
	for tries := 1; ; tries++ {
		a, err := d.begin(ctx, t)
		if err != nil {
			return 0, err
		}
		e := &task.Entry{Commit: task.EmptyStep(a.journal.Last.Commit)}
		if t.Stage == 0 && a.journal.Last.Number == 0 {
			// A lane's first commit takes over what it has inherited.
			lane := task.NewLane(d.job, a.journal.Last.Commit)
			if err := a.restoreLane(ctx, lane); err != nil {
				return 0, err
			}
			e = lane.Step()
		}
		if err = a.commit(ctx, e, nil); d.log.Classify(err) != Fenced || tries == maxTries {
			return e.Sequence, err
		}
	}
}

// CatchUp runs a partition through an entry of the log that it reads, and returns it as it then is. The caller closes it.
// It fails with ErrOvertaken if the partition has gone further.
func (d *Driver) CatchUp(ctx context.Context, t wire.Task, cut wire.Sequence, onRow task.RowHook) (_ *task.Partition, err error) {
	a, err := d.begin(ctx, t)
	if err != nil {
		return nil, err
	}
	if a.journal.Last.Position > cut {
		return nil, ErrOvertaken
	}
	p := partition{task.NewPartition(a.job.Until(ctx.Err), a.journal.Last.Commit), a}
	p.OnRow = onRow
	if err := a.judge(ctx, a.readThrough(ctx, p, cut)); err != nil {
		p.Close()
		return nil, err
	}
	return p.Partition, nil
}

func (a *attempt) readThrough(ctx context.Context, p reader, cut wire.Sequence) (err error) {
	if a.aborts, err = a.log.Aborts(ctx); err != nil {
		return err
	}
	if err := a.loadCheckpoint(ctx, p); err != nil {
		return err
	}
	cursor, err := a.log.FollowCommits(ctx, max(a.journal.Last.Recovery.Replay, 1)-1, a.job.LogFilter(a.task)...)
	if err != nil {
		return err
	}
	defer cursor.Close()
	r := &readerAttempt{attempt: a, reader: p, cursor: cursor}
	for p.Position() < cut {
		c, err := cursor.Next(ctx)
		if err != nil {
			return err
		}
		if c == nil || c.Sequence > cut {
			return task.Faultf("the commit log has lost its entry %d", cut)
		}
		if err := r.readEntry(ctx, c); err != nil {
			return err
		}
	}
	if a.journal.Last.Position == cut {
		return nil
	}
	return r.commit(ctx, false)
}

// PutState stores a checkpoint of a partition, which counts only once the partition has adopted it.
// After an error, part of that checkpoint may be stored.
func (d *Driver) PutState(ctx context.Context, t wire.Task, p *task.Partition) (wire.Recovery, error) {
	blob, err := d.log.PutCheckpoint(ctx, t, 0, func(write func([]byte) error) error { return p.Save(0, write) })
	return wire.Recovery{Checkpoint: blob, Replay: p.Position() + 1, Needs: p.Needs(), StateBytes: p.Bytes()}, err
}

// Adopt makes a partition go on from what PutState has stored, unless it has a checkpoint that is no older.
func (d *Driver) Adopt(ctx context.Context, t wire.Task, state wire.Recovery) error {
	a, err := d.begin(ctx, t)
	if err != nil || a.journal.Last.Recovery.Checkpoint.First >= state.Checkpoint.First {
		return err
	}
	step := task.EmptyStep(a.journal.Last.Commit)
	state.JobBytes = step.Recovery.JobBytes
	step.Recovery = state
	if err := a.commit(ctx, &task.Entry{Commit: step}, nil); err != nil {
		return err
	}
	// What this leaves goes with the next checkpoint.
	_ = d.log.SweepCheckpoints(ctx, t, state.Checkpoint)
	return nil
}
