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
	"github.com/riffle/riffle/internal/prefill"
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

	plan      Plan
	workspace *workspace

	// oldGraph is the new job's if substituted is set.
	oldGraph    *dataflow.Graph
	substituted bool
	// dropsState is set if the old job is to emit all that it holds, and dropped once it is given up with that.
	dropsState, dropped bool
	// unrunnable is why the old job cannot run at all, or nil.
	unrunnable         error
	logSealed, logGone bool
	// losses tell of its streams that have been deleted.
	losses []string

	// prefill is nil unless the new job's state is being made here. allowed is how far that may go, and prefilled what it has read.
	prefill   *prefill.Run
	allowed   *prefill.Bounds
	prefilled *wire.Totals
	// tooLate is set if a live record was read just before the cut of a backfill.
	tooLate bool
}

func replace(ctx context.Context, conn *broker.Conn, job Job, o Options) (*Result, error) {
	result, err := (&replacer{options: o}).replace(ctx, conn, job)
	if !errors.Is(err, errStateLost) || !o.Force {
		return result, err
	}
	result, failure := (&replacer{options: o, dropsState: true}).replace(ctx, conn, job)
	if failure == nil {
		result.Notes = append(result.Notes, "the new job starts with no state: "+err.Error())
	}
	return result, failure
}

func (r *replacer) replace(ctx context.Context, conn *broker.Conn, job Job) (*Result, error) {
	old, err := conn.Open(ctx, job.Graph.Name)
	if err != nil {
		return nil, err
	}
	if b := r.options.Backfill; b != nil && b.Digest == old.Backfill && !r.options.Force && !r.options.Rebuild {
		r.options.Backfill, r.losses = nil, []string{alreadyBackfilled}
	}
	if err := r.inspectStreams(ctx, old, job); err != nil {
		return nil, err
	}
	if err := r.loadOld(ctx, old, job); err != nil {
		return nil, err
	}
	if err := checkNodes(ctx, old); err != nil {
		return nil, err
	}
	r.decide(old, job)
	if err := r.checkState(ctx, old); err != nil {
		return nil, err
	}
	if r.replacement, err = prepare(ctx, old, job); err != nil {
		return nil, err
	}
	if r.plan.Backfills {
		r.next.Backfill = r.options.Backfill.Digest
	} else if r.plan.Rebuilds {
		r.next.Backfill = 0
	}
	r.workspace = newWorkspace(conn)
	defer r.workspace.close()
	return r.conclude(ctx, r.checkOvertaken(ctx, r.run(ctx)))
}

// conclude takes the outcome of run. What is refused before the cut leaves the old job as it was.
func (r *replacer) conclude(ctx context.Context, failure error) (*Result, error) {
	_, unreadable := errors.AsType[PrefillError](failure)
	refused := errors.Is(failure, ErrWouldForget) || errors.Is(failure, ErrIncomplete) || errors.Is(failure, ErrTooLate)
	switch {
	case failure == nil && r.tooLate:
		return nil, fmt.Errorf("%s %w; it goes on without them", r.old.Name, ErrTooLate)
	case failure == nil:
		return &Result{Deployment: r.next.Deployment, Outcome: Replaced, Notes: append(r.losses, r.notes...), Prefilled: r.prefilled}, nil
	case (refused || unreadable && ctx.Err() == nil) && !r.old.Ending:
		return nil, errors.Join(failure, r.rollBack(ctx))
	case refused, errors.Is(failure, ErrCannotFinish), errors.Is(failure, broker.ErrOvertaken):
		return nil, failure
	}
	return nil, UnfinishedError{failure}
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
	defer func() {
		if r.prefill != nil {
			r.prefill.Close()
		}
	}()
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
	if err := reopenResults(ctx, r.old); err != nil {
		return err
	}
	if r.plan.Rebuilds {
		if err := r.startPrefill(ctx); err != nil {
			return err
		}
	}
	if err := r.catchUp(ctx); err != nil {
		return err
	}
	if err := r.awaitFollowers(ctx); err != nil {
		return err
	}
	// The old job may have read its first live records meanwhile.
	if err := r.checkState(ctx, r.old); err != nil {
		return err
	}
	if err := r.end(ctx, r.seal(), r.plan.Backfills && !r.plan.Rebuilds, ""); err != nil {
		return err
	}
	if err := r.await(ctx, r.whyUnfinished); err != nil {
		return err
	}
	return r.handOver(ctx)
}

// migrate leaves to the nodes what needs Go code that this program lacks.
func (r *replacer) migrate(ctx context.Context) (err error) {
	const every = 100 * time.Millisecond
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
	return r.workspace.job(migrate.View(r.old).Deployment, r.oldGraph)
}

func (r *replacer) noteDropped(cause string) {
	r.dropped = true
	r.notes = append(r.notes, "what the old job had read and not yet emitted is dropped, since it could not finish: "+cause)
	if len(r.plan.Kept) > 0 && !r.plan.Rebuilds {
		r.notes = append(r.notes, "no step keeps its state after all")
	}
}
