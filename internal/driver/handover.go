package driver

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Inherit makes the first commit of each task, with what a handover gives it. It is for a deployment that
// nothing else has written to, and that nobody runs unless this succeeds. Its job must not wait for a quota.
func (d *Driver) Inherit(ctx context.Context, h *task.Handover, from task.Predecessor) error {
	if err := d.viewBucketsFor(ctx, h); err != nil {
		return err
	}
	heirs := h.NewHeirs()
	defer heirs.Close()
	err := h.Fill(heirs, from)
	for index := 0; index < d.job.Width(0) && err == nil; index++ {
		err = d.inheritLane(ctx, h, index)
	}
	for _, p := range slices.Concat(heirs.Partitions...) {
		if err == nil {
			err = d.commitFirst(ctx, h, partition{Partition: p})
		}
		p.Close()
	}
	if err == nil {
		err = d.commitFirst(ctx, h, &publisher{Publisher: heirs.Publisher})
	}
	for i := 0; i < len(heirs.Rejects) && err == nil; i++ {
		err = d.SendAhead(ctx, wire.Rejects, heirs.Rejects[i])
	}
	return err
}

// viewBucketsFor gives both jobs the buckets that rows may be looked up in as they are sent again.
func (d *Driver) viewBucketsFor(ctx context.Context, h *task.Handover) (err error) {
	views := ops.BucketViews{}
	h.Old.Buckets, h.Next.Buckets = views, views
	for stage, kept := range h.Succession.Kept {
		if !h.Succession.Resends(stage) {
			continue
		}
		for _, name := range slices.Concat(h.Old.Graph.BucketsOf(kept.From), h.Next.Graph.BucketsOf(stage)) {
			if views[name], err = d.Buckets.Fresh(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Driver) firstAttempt(origin *wire.Commit) *attempt {
	return &attempt{Driver: d, job: d.job, task: origin.Task, journal: task.NewJournal(d.job, task.Entry{Commit: origin})}
}

func (d *Driver) inheritLane(ctx context.Context, h *task.Handover, index int) error {
	origin := h.Lane(index)
	a, lane := d.firstAttempt(origin), task.NewLane(d.job, origin)
	if err := a.restoreLane(ctx, lane); err != nil {
		return err
	}
	e := lane.Step()
	e.Totals, e.Lane.Input, e.Lane.Stream = h.Totals(a.task), origin.Lane.Input, origin.Lane.Stream
	return a.commit(ctx, e, nil)
}

func (d *Driver) commitFirst(ctx context.Context, h *task.Handover, r reader) error {
	e := r.Step()
	e.Totals = h.Totals(e.Task)
	return d.firstAttempt(d.job.Origin(e.Task)).commit(ctx, e, checkpointOf(r))
}

// SendAhead has the publisher publish a run of live results or rejects before any that the deployment makes. Call it after Inherit.
func (d *Driver) SendAhead(ctx context.Context, cargo wire.Cargo, blocks []state.Block) error {
	a, err := d.begin(ctx, wire.Task{})
	if err != nil {
		return err
	}
	e := &task.Entry{Commit: task.EmptyStep(a.journal.Last.Commit)}
	e.Add(wire.Send{Cargo: cargo, Batch: e.Epoch.Batch()}, blocks)
	return a.commit(ctx, e, nil)
}

// LastCommits returns those of all tasks, as the Log has them now.
func (d *Driver) LastCommits(ctx context.Context) (*task.LastCommits, error) {
	commits := task.NewLastCommits(d.job)
	for _, t := range d.job.Tasks() {
		last, err := d.LastCommit(ctx, t)
		if err != nil {
			return nil, err
		}
		commits.Note(last.Sequence, last.Commit)
	}
	return commits, nil
}

// Recalled is the task.Predecessor of a deployment in a Log.
type Recalled struct {
	driver *Driver
	ctx    context.Context
}

// Recall returns the readers of a deployment whose lanes are sealed. They are read within ctx.
func (d *Driver) Recall(ctx context.Context) Recalled { return Recalled{d, ctx} }

// Partition implements task.Predecessor.
func (r Recalled) Partition(t wire.Task) (*task.Partition, error) {
	return recallReader(r.ctx, r.driver, t, func(a *attempt) (*task.Partition, reader) {
		p := task.NewPartition(a.job.Until(r.ctx.Err), a.journal.Last.Commit)
		return p, partition{p, a}
	})
}

// Publisher implements task.Predecessor.
func (r Recalled) Publisher() (*task.Publisher, error) {
	return recallReader(r.ctx, r.driver, r.driver.job.Publisher(), func(a *attempt) (*task.Publisher, reader) {
		p := task.NewPublisher(a.job.Until(r.ctx.Err), a.journal.Last.Commit)
		return p, mutedPublisher{&publisher{Publisher: p}}
	})
}

// recallReader starts again if the task's owner takes a checkpoint meanwhile, and so lets go of what was being read.
func recallReader[T interface{ Close() }](ctx context.Context, d *Driver, t wire.Task, open func(*attempt) (T, reader)) (none T, _ error) {
	const maxTries = 10
	for tries := 1; ; tries++ {
		a, err := d.begin(ctx, t)
		if err != nil {
			return none, err
		}
		recalled, r := open(a)
		if err = a.judge(ctx, a.readThrough(ctx, r, a.journal.Last.Position)); err == nil {
			return recalled, nil
		}
		recalled.Close()
		if !errors.Is(err, ErrOvertaken) || tries == maxTries {
			return none, err
		}
	}
}

// mutedPublisher replays what has been published.
type mutedPublisher struct{ *publisher }

func (p mutedPublisher) read(_ context.Context, e *task.Entry, _ record.Instant, _ bool) error {
	return p.Read(e, func(*wire.Result) error { return nil })
}

// ErrEndOfInput seals the lane whose cursor on an input returns it.
var ErrEndOfInput = errors.New("the input has ended")

// FinishPartition runs a task that has never run until it is sealed, and returns it as it then is. The caller closes it.
func (d *Driver) FinishPartition(ctx context.Context, t wire.Task) (*task.Partition, error) {
	a := d.firstAttempt(d.job.Origin(t))
	a.viewBuckets()
	p := task.NewPartition(a.job.Until(ctx.Err), a.journal.Last.Commit)
	return p, a.finish(ctx, partition{p, a})
}

// FinishPublisher is FinishPartition for the publisher.
func (d *Driver) FinishPublisher(ctx context.Context) (_ *task.Publisher, err error) {
	a := d.firstAttempt(d.job.Origin(d.job.Publisher()))
	a.viewBuckets()
	p := &publisher{Publisher: task.NewPublisher(a.job.Until(ctx.Err), a.journal.Last.Commit), driver: d}
	if p.out, err = a.log.OpenResults(ctx); err != nil {
		return p.Publisher, err
	}
	return p.Publisher, a.finish(ctx, p)
}

func (a *attempt) finish(ctx context.Context, r reader) error {
	a.finishes = true
	if err := a.buckets.load(ctx); err != nil {
		return err
	}
	if err := a.runReader(ctx, r); !errors.Is(err, errSealed) {
		return err
	}
	return nil
}

var errSealed = errors.New("the reader is sealed")

func (r *readerAttempt) stopIfFinished(context.Context) (bool, error) {
	if r.finishes && r.reader.Sealed() {
		return true, errSealed
	}
	return false, nil
}
