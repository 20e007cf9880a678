package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// ErrCannotFinish is in the error of a replace whose old job stops while it emits what it holds.
var ErrCannotFinish = errors.New("the old job cannot finish")

// Replacer ends one deployment of a job, and starts the next where that ended.
//
// The cut is each old lane's last commit, behind which the commit fence lets no owner add another.
// Tasks that no node holds are run by the replacer itself, if it has their extensions.
type Replacer struct {
	*broker.Replacement
	OldPlan, Plan *dataflow.Graph
	// Force cuts without waiting, and gives up an old job that cannot finish.
	Force bool
	// Waiting is told what the replace waits for, each time that it looks.
	Waiting func(cause string)

	// wreck is why the old job cannot run at all, if Survey has found that.
	wreck              error
	logSealed, logGone bool
}

// Run takes a replace from its first step to its last.
func (r *Replacer) Run(ctx context.Context) error {
	if r.wreck != nil {
		return r.abandon(ctx)
	}
	if !r.Force && !r.Old.Ending {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
	}
	if err := r.End(ctx); err != nil {
		return err
	}
	if err := r.await(ctx, r.whyUnfinished); err != nil {
		return err
	}
	return r.handOver(ctx)
}

// await runs the old job's tasks that have no node, until why returns "".
func (r *Replacer) await(ctx context.Context, why func(context.Context, *driver.Driver) (string, error)) error {
	const every = 100 * time.Millisecond
	if err := r.Refresh(ctx); err != nil {
		return err
	}
	standIn := NewStandIn(ctx, r.Old, r.OldPlan)
	defer func() { standIn.Close() }()
	for {
		// The lanes of a job that has failed are to give up a message that they have begun.
		if standIn.Deployment().Failure != r.Old.Failure {
			standIn.Close()
			standIn = NewStandIn(ctx, r.Old, r.OldPlan)
		}
		cause, err := why(ctx, standIn.Driver())
		if cause == "" || err != nil {
			return err
		}
		if lacking := r.OldPlan.Lacking; lacking != nil {
			cause += "; the old job needs nodes with " + strings.Join(lacking, ", ")
		} else {
			err = standIn.Cover()
		}
		r.Waiting(cause)
		if err := errors.Join(err, broker.Sleep(ctx, every)); err != nil {
			return err
		}
		if err := r.Refresh(ctx); err != nil {
			return err
		}
	}
}

// catchUp waits until the old job has read what was stored before now and has no open batch, or has stopped.
func (r *Replacer) catchUp(ctx context.Context) error {
	ends := map[string]wire.Sequence{}
	unread := func(stream string, position wire.Sequence, filter ...string) (bool, error) {
		if _, known := ends[stream]; !known {
			extent, err := r.Old.Extent(ctx, stream)
			if err != nil {
				return false, err
			}
			ends[stream] = extent.Last
		}
		if position >= ends[stream] {
			return false, nil
		}
		return r.Old.Holds(ctx, stream, position, filter...)
	}
	return r.await(ctx, func(ctx context.Context, old *driver.Driver) (string, error) {
		if r.Old.Failure != "" {
			return "", nil
		}
		for index := range r.Old.Width(0) {
			lane, _, err := old.RecallLane(ctx, index)
			var behind bool
			if err == nil {
				input, source := lane.Position()
				if behind, err = unread(r.Old.InputStream(), input, r.Old.LaneFilter(index)...); err == nil && !behind && index >= r.Old.Lanes {
					s := &r.Old.Sources[index-r.Old.Lanes]
					behind, err = unread(s.Stream, source, s.Subject)
				}
			}
			switch {
			// The log may have been trimmed under the look. What is really wrong stops the job.
			case err != nil:
				return err.Error(), nil //nolint:nilerr // it is the cause of the wait
			case behind:
				return "the old job has input to read; --force leaves that to the new one", nil
			case lane.OpenBatch() != "":
				return fmt.Sprintf("the batch %s has not ended; --force fails it", lane.OpenBatch()), nil
			}
		}
		return "", nil
	})
}

func (r *Replacer) whyUnfinished(ctx context.Context, old *driver.Driver) (string, error) {
	awaited := []wire.Task{r.Old.Publisher()}
	if r.Old.Failure != "" {
		if !r.Force {
			return "", fmt.Errorf("%w: %s", ErrCannotFinish, r.Old.Failure)
		}
		awaited = r.Old.Tasks()[:r.Old.Width(0)]
	}
	for _, t := range awaited {
		last, err := old.LastCommit(ctx, t)
		if err != nil {
			return "", err
		}
		if last.Epoch != wire.LastEpoch {
			if trouble := r.Old.Trouble(ctx); trouble != "" {
				return trouble, nil
			}
			return "the old job is emitting what it holds", nil
		}
	}
	if r.Old.Failure != "" {
		r.noteDropped(r.Old.Failure)
	}
	return "", nil
}

func (r *Replacer) oldJob() *task.Job {
	return &task.Job{Deployment: r.Old.Deployment, Plan: r.OldPlan}
}

func (r *Replacer) noteDropped(cause string) {
	r.Notes = append(r.Notes, "what the old job had read and not yet emitted is dropped, since it could not finish: "+cause)
}

func (r *Replacer) handOver(ctx context.Context) error {
	job := r.oldJob()
	old := NewDriver(r.Old.Conn, job)
	var lanes []*task.Lane
	var sealed []*wire.Commit
	for index := range r.Old.Width(0) {
		lane, last, err := old.RecallLane(ctx, index)
		switch lost := lane != nil && (task.IsFault(err) || errors.Is(err, broker.ErrLost)); {
		case lost && !r.Force:
			return fmt.Errorf("%w: %w", ErrCannotFinish, err)
		case lost:
			r.Notes = append(r.Notes, fmt.Sprintf("the new job cannot tell repeats of what %s had read: %s", job.Describe(last.Task), err))
		case err != nil:
			return err
		}
		lanes, sealed = append(lanes, lane), append(sealed, last)
	}
	input, err := r.Old.Extent(ctx, r.Old.InputStream())
	if err != nil {
		return err
	}
	return r.Switch(ctx, r.OldPlan, r.Plan, sealed, task.HandoverCheckpoint(lanes, input.Now, r.Plan.Output.Keep))
}
