// Package driver is the only task loop. It decides when a task commits, takes a checkpoint or is
// idle, and what may be trimmed, for clusters, local runs and the simulation alike.
//
// A task stores its frames, then its checkpoint, then its commit. After any error it starts again
// from its last commit, so no error needs handling of its own, and two owners of one task are safe.
//
// The package starts no goroutine and reads no clock. It waits only within calls of its Log and its
// Clock, and holds no lock meanwhile, so a simulation can suspend it at each of them.
package driver

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Driver runs the tasks of one job in one process. It is safe for concurrent use.
type Driver struct {
	// OnRecords, if it is set, is told of records as lanes read them.
	OnRecords func(records int64)
	// OnPublished, if it is set, is called after each entry that the publisher reads. An error ends that task.
	OnPublished func(*task.Publisher) error
	// BacklogLinger is how long a lane with messages waiting puts off a commit that is due at once.
	BacklogLinger time.Duration
	// CommitGap is how long after one commit such a commit waits in any case. A lane that keeps up
	// with a fast sender would otherwise commit every few messages, and each commit costs a sync.
	CommitGap time.Duration
	// UpdateGap is how long after one update the next begins at the earliest.
	UpdateGap time.Duration
	// BatchesOnly is set if the job has no live traffic, and so needs no updates.
	BatchesOnly bool
	// Buckets must be set to run a job whose lookups read any.
	Buckets Buckets

	job   *task.Job
	log   Log
	clock Clock

	mu      sync.Mutex
	commits *task.LastCommits
	// changed is closed when commits next changes.
	changed chan struct{}
	// shortages has the tasks that have lacked room for a write, and have not committed since.
	shortages map[wire.Task]*shortage
	// sent has the named batches of which commits have sent something since TakeSent.
	sent map[wire.BatchID]bool
	// reading has how far the readers that have run here have come.
	reading map[wire.Task]wire.Reading
}

// New returns a driver that knows of no commits yet.
func New(job *task.Job, log Log, clock Clock) *Driver {
	return &Driver{job: job, log: log, clock: clock, commits: task.NewLastCommits(job), changed: make(chan struct{}),
		shortages: map[wire.Task]*shortage{}, sent: map[wire.BatchID]bool{}, BacklogLinger: defaultBacklogLinger, CommitGap: defaultCommitGap,
		UpdateGap: job.Graph.Output.Update, reading: map[wire.Task]wire.Reading{}}
}

// attempt is one run of one task, from its last commit to the first error.
type attempt struct {
	*Driver
	// job is the driver's, with the attempt's own views of buckets.
	job     *task.Job
	buckets bucketViews
	task    wire.Task
	journal *task.Journal
	// aborts are the job's as of the attempt's start.
	aborts wire.Aborts
	// savedBytes is the size of the task's last checkpoint.
	savedBytes int64
	// finishes is set if a reader is to stop once it is sealed.
	finishes bool
}

// LastCommit returns a task's last commit as the Log has it now, or its origin.
func (d *Driver) LastCommit(ctx context.Context, t wire.Task) (task.Entry, error) {
	last, err := d.log.LastCommit(ctx, t)
	if last == nil {
		return task.Entry{Commit: d.job.Origin(t)}, err
	}
	return task.Entry{Sequence: last.Sequence, Commit: last.Commit}, err
}

func (d *Driver) begin(ctx context.Context, t wire.Task) (*attempt, error) {
	last, err := d.LastCommit(ctx, t)
	if err != nil {
		return nil, err
	}
	return &attempt{Driver: d, job: d.job, task: t, journal: task.NewJournal(d.job, last)}, nil
}

// Run runs a task from its last commit until ctx ends or something goes wrong. Unless the error is a
// task.Fault, call it again. Where other processes run some of the job's tasks, Watch must run too.
func (d *Driver) Run(ctx context.Context, t wire.Task) (err error) {
	a, err := d.begin(ctx, t)
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = task.Faultf("a bug in Riffle stopped %s: %v\n%s", d.job.Describe(t), cause, debug.Stack())
		}
		if d.log.Classify(err) == Full {
			d.noteRefused(t)
		}
		err = a.judge(ctx, err)
	}()
	// Read after the last commit, the aborts include all that an earlier owner has acted on.
	if a.aborts, err = d.log.Aborts(ctx); err != nil {
		return err
	}
	a.viewBuckets()
	// A job that is being replaced may be able to finish without its buckets.
	if !d.job.Ending {
		if err := a.buckets.load(ctx); err != nil {
			return err
		}
	}
	switch {
	case t.Stage == 0:
		return a.runLane(ctx)
	case t == d.job.Publisher():
		return a.runPublisher(ctx)
	}
	return a.runPartition(ctx)
}

// ErrOvertaken says that a task has another owner, who may have trimmed what this one missed.
var ErrOvertaken = errors.New("another owner has gone on with the task")

// judge returns a Fault if err is one, and the attempt still owns its task. Otherwise only the
// text of such an error is kept, so that it is seen and stops nothing.
func (a *attempt) judge(ctx context.Context, err error) error {
	if kind := a.log.Classify(err); !task.IsFault(err) && kind != Lost && kind != Diverged {
		return err
	}
	last, failure := a.LastCommit(ctx, a.task)
	switch {
	case failure != nil:
		return fmt.Errorf("cannot tell whether the job must stop: %s; the cause would be: %s", failure.Error(), err.Error())
	case last.Sequence != a.journal.Last.Sequence:
		return fmt.Errorf("%w: %s", ErrOvertaken, err.Error())
	}
	return &task.Fault{Cause: err}
}
