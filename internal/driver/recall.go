package driver

import (
	"context"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// RecallLane returns a lane's last commit, and the lane as that left it. A lane that comes with an
// error may lack what it knew of batches.
func (d *Driver) RecallLane(ctx context.Context, index int) (*task.Lane, *wire.Commit, error) {
	a, err := d.begin(ctx, wire.Task{Index: index})
	if err != nil {
		return nil, nil, err
	}
	lane := task.NewLane(d.job, a.journal.Last.Commit)
	return lane, a.journal.Last.Commit, a.restoreLane(ctx, lane)
}

// restoreLane rebuilds what a lane knew of batches, from its checkpoint and its own later commits.
func (a *attempt) restoreLane(ctx context.Context, lane *task.Lane) (err error) {
	last, next := a.journal.Last, uint64(1)
	if last.Recovery.Checkpoint.Frames > 0 {
		if next, err = lane.Load(a.log.OpenBlob(ctx, last.Recovery.Checkpoint)); err != nil {
			return err
		}
	}
	if last.Number == 0 {
		return nil
	}
	cursor, err := a.log.FollowCommits(ctx, max(last.Recovery.Replay, 1)-1, a.job.CommitSubject(a.task))
	if err != nil {
		return err
	}
	defer cursor.Close()
	for ; next <= last.Number; next++ {
		c, err := cursor.Next(ctx)
		if err != nil {
			return err
		}
		if c == nil || c.Number != next {
			return task.Faultf("the commit log has lost commit %d of %s", next, a.job.Describe(a.task))
		}
		lane.Replay(c.Commit)
	}
	return nil
}

// SealLane makes a lane's last commit for it. It races the lane's owner, who must be being stopped.
func (d *Driver) SealLane(ctx context.Context, index int) error {
	const maxTries = 100
	for tries := 1; ; tries++ {
		a, err := d.begin(ctx, wire.Task{Index: index})
		if err != nil {
			return err
		}
		lane := task.NewLane(d.job, a.journal.Last.Commit)
		if lane.Sealed() {
			return nil
		}
		err = a.commit(ctx, lane.Seal(), nil)
		if d.log.Classify(err) != Fenced || tries == maxTries {
			return err
		}
	}
}
