package driver

import (
	"context"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

func (d *Driver) note(sequence wire.Sequence, commit *wire.Commit) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if commit.Number > d.commits.Last(commit.Task).Number {
		d.noteProgress(commit)
	}
	d.commits.Note(sequence, commit)
	close(d.changed)
	d.changed = make(chan struct{})
}

// noteReading ignores a replay of what has been read before.
func (d *Driver) noteReading(r wire.Reading) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.Position >= d.reading[r.Task].Position {
		d.reading[r.Task] = r
	}
}

// Reading returns how far those of some tasks have come that have run here as readers.
// A reader commits only when it has reason to, so its commits do not show that.
func (d *Driver) Reading(tasks []wire.Task) (all []wire.Reading) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range tasks {
		if r, known := d.reading[t]; known {
			all = append(all, r)
		}
	}
	return all
}

// View calls look with the last commits that the driver knows of, and returns a signal of their next change.
func (d *Driver) View(look func(*task.LastCommits)) Signal {
	d.mu.Lock()
	defer d.mu.Unlock()
	look(d.commits)
	return d.changed
}

// Changed returns a signal of the next commit that the driver hears of. It is the same one until then.
func (d *Driver) Changed() Signal { return d.View(func(*task.LastCommits) {}) }

// Snapshot is View for a look that takes time.
func (d *Driver) Snapshot() (commits *task.LastCommits, changed Signal) {
	changed = d.View(func(c *task.LastCommits) { commits = c.Clone() })
	return commits, changed
}

// Watch tells the driver of other processes' commits, until ctx ends or something goes wrong.
func (d *Driver) Watch(ctx context.Context) error {
	cursor, err := d.log.FollowCommits(ctx, 0, d.job.LogFilter(d.job.Publisher())...)
	if err != nil {
		return err
	}
	defer cursor.Close()
	poll := newPoller(d.clock, checkEvery)
	read := func(context.Context) (bool, error) {
		c, err := cursor.Poll()
		if c != nil {
			poll.wake()
			d.note(c.Sequence, c.Commit)
		}
		return c != nil, err
	}
	tick := func(ctx context.Context) (bool, error) {
		if !poll.isDue() {
			return false, nil
		}
		_, err := d.checkLog(ctx, cursor)
		poll.reschedule()
		return true, err
	}
	wait := func(ctx context.Context) error { return d.clock.Wait(ctx, poll.due, Signals{cursor.Ready()}) }
	err = serve(ctx, wait, read, tick)
	if d.log.Classify(err) == Diverged {
		return &task.Fault{Cause: err}
	}
	return err
}

// checkLog is a cursor's Check, unless the answer that all tasks share shows that this would find nothing.
func (d *Driver) checkLog(ctx context.Context, cursor Cursor[StoredCommit]) (drained bool, err error) {
	extent, err := d.log.RecentExtent(ctx, d.job.LogStream(), sharedFor)
	if err != nil || isAtEnd(cursor, &extent) {
		return err == nil, err
	}
	_, drained, err = cursor.Check(ctx)
	return drained, err
}
