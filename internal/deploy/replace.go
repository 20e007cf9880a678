package deploy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// ErrCannotFinish is in the error of a replace whose old job cannot emit what it holds. Force gets past it.
var ErrCannotFinish = errors.New("the old job cannot finish")

// UnfinishedError ends a replace that has begun. The same replace again goes on with it.
type UnfinishedError struct{ error }

func (e UnfinishedError) Unwrap() error { return e.error }

// replacer ends one deployment of a job, and starts the next where that ended.
//
// The cut is each old lane's last commit, behind which the commit fence lets no owner add another.
// Tasks that no node holds are run by the replacer itself, if it has their extensions.
type replacer struct {
	*replacement
	options Options

	oldGraph *dataflow.Graph
	// unrunnable is why the old job cannot run at all, or nil.
	unrunnable         error
	logSealed, logGone bool
	// losses tell of its streams that have been deleted.
	losses []string
}

func replace(ctx context.Context, conn *broker.Conn, job Job, o Options) (*Result, error) {
	old, err := conn.Open(ctx, job.Graph.Name)
	if err != nil {
		return nil, err
	}
	r := &replacer{options: o}
	if err := r.inspectStreams(ctx, old, job); err != nil {
		return nil, err
	}
	if err := r.loadOld(ctx, old, job); err != nil {
		return nil, err
	}
	if err := checkNodes(ctx, old); err != nil {
		return nil, err
	}
	if err := r.checkRemembered(ctx, old); err != nil {
		return nil, err
	}
	if r.replacement, err = prepare(ctx, old, job); err != nil {
		return nil, err
	}
	switch err := r.checkOvertaken(ctx, r.run(ctx)); {
	case errors.Is(err, ErrCannotFinish), errors.Is(err, broker.ErrOvertaken):
		return nil, err
	case err != nil:
		return nil, UnfinishedError{err}
	}
	return &Result{Deployment: r.next.Deployment, Outcome: Replaced, Notes: append(r.losses, r.notes...)}, nil
}

// checkNodes refuses a replace that would leave a running job with no nodes that can read it.
func checkNodes(ctx context.Context, old broker.Store) error {
	if !migrate.Needed(old.Deployment) {
		return nil
	}
	leases, err := node.Leases(ctx, old)
	if err == nil && migrate.OnlyOldNodes(old.Deployment, leases) {
		return fmt.Errorf("the nodes of %s are of an older release, and could not run the new job: "+
			"start a mapnode and a reducenode of this release first", old.Name)
	}
	return err
}

// run takes a replace that is prepared to its last step.
func (r *replacer) run(ctx context.Context) error {
	if r.unrunnable != nil {
		return r.abandon(ctx)
	}
	// The old job has work left, and this program can do that only in the newest format.
	switch err := r.migrate(ctx); {
	case (task.IsFault(err) || broker.IsFull(err)) && r.options.Force:
		r.unrunnable = err
		return r.abandon(ctx)
	case task.IsFault(err):
		return fmt.Errorf("%w: %w", ErrCannotFinish, err)
	case err != nil:
		return err
	}
	if !r.options.Force && !r.old.Ending {
		if err := r.catchUp(ctx); err != nil {
			return err
		}
	}
	if err := r.end(ctx); err != nil {
		return err
	}
	if err := r.await(ctx, r.whyUnfinished); err != nil {
		return err
	}
	return r.handOver(ctx)
}

// migrate leaves to the nodes what needs Go code that this program lacks.
func (r *replacer) migrate(ctx context.Context) (err error) {
	const memoryBytes, every = 512 << 20, 100 * time.Millisecond
	for {
		r.old, err = migrate.Job(ctx, r.old, migrate.Means{Graph: r.oldGraph, MemoryBytes: memoryBytes})
		switch {
		case errors.Is(err, migrate.ErrLacking) && r.old.Failure != "":
			return task.Faultf("it has stopped before its state was migrated: %s", r.old.Failure)
		case errors.Is(err, migrate.ErrLacking):
			r.options.Observer.Waiting("the old job is being migrated, and needs nodes with " + strings.Join(r.oldGraph.Lacking, ", "))
		default:
			return err
		}
		if err := errors.Join(broker.Sleep(ctx, every), r.refresh(ctx)); err != nil {
			return err
		}
	}
}

func (r *replacer) oldJob() *task.Job {
	return &task.Job{Deployment: migrate.View(r.old).Deployment, Graph: r.oldGraph}
}

func (r *replacer) noteDropped(cause string) {
	r.notes = append(r.notes, "what the old job had read and not yet emitted is dropped, since it could not finish: "+cause)
}

// handOver gives the new job the old lanes' positions, and all that they knew of batches and producers.
func (r *replacer) handOver(ctx context.Context) error {
	job := r.oldJob()
	old := node.NewDriver(r.old.Conn, job)
	var lanes []*task.Lane
	var sealed []*wire.Commit
	for index := range r.old.Width(0) {
		lane, last, err := old.RecallLane(ctx, index)
		switch lost := lane != nil && (task.IsFault(err) || errors.Is(err, broker.ErrLost)); {
		case lost && !r.options.Force:
			return fmt.Errorf("%w: %w", ErrCannotFinish, err)
		case lost:
			r.notes = append(r.notes, fmt.Sprintf("the new job cannot tell repeats of what %s had read: %s", job.Describe(last.Task), err))
		case err != nil:
			return err
		}
		lanes, sealed = append(lanes, lane), append(sealed, last)
	}
	input, err := r.old.Extent(ctx, r.old.InputStream())
	if err != nil {
		return err
	}
	return r.switchOver(ctx, r.oldGraph, sealed, task.HandoverCheckpoint(lanes, input.Now, r.next.Format, r.next.job.Graph.Output.Keep))
}
