package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Errors about state that the new job would lack. Force gets past each but ErrNoStream.
var (
	// ErrWouldForget is for results that would be wrong for good, as a total that starts again is. Rebuild gets past it too.
	ErrWouldForget = errors.New("the new job would start with none of that")
	// ErrNoStream and ErrIncomplete are for a Rebuild.
	ErrNoStream   = errors.New("has no stream that can be read again")
	ErrIncomplete = errors.New("a rebuild would lack those")
	// ErrTooLate is for a Backfill.
	ErrTooLate = errors.New("has read live records, and the files must come before any")
)

// Plan says what a replace will do with each reduce step's state.
type Plan struct {
	*dataflow.Succession
	// Rebuilds is set if the new job's is made of its streams, and Backfills if it is made of files first.
	Rebuilds, Backfills bool
}

// decide compares the jobs. The stages that an earlier replace has told to end have no state to give.
func (r *replacer) decide(old broker.Store, next Job) {
	var ended wire.StageSet
	if old.Ending {
		ended = old.WantedSeal().Ends
	}
	if r.dropsState || r.unrunnable != nil || r.options.Backfill != nil && r.options.Force && !r.options.Rebuild {
		ended = wire.AllStages
	}
	r.plan = Plan{Succession: &dataflow.Succession{Next: next.Graph}, Rebuilds: r.options.Rebuild, Backfills: r.options.Backfill != nil}
	if !r.substituted {
		r.plan.Succession = dataflow.Succeed(r.oldGraph, next.Graph, ended)
		r.options.Observer.Planned(r.plan)
	}
}

// seal returns what the old job is to do at the cut. After a rebuild the new one has all that it held.
func (r *replacer) seal() wire.Seal {
	if r.plan.Rebuilds || r.substituted {
		return wire.Seal{}
	}
	return r.plan.Seal()
}

func (r *replacer) lastCommits(ctx context.Context, old broker.Store) (*task.LastCommits, error) {
	return node.NewDriver(old.Conn, &task.Job{Deployment: migrate.View(old).Deployment, Graph: r.oldGraph}).LastCommits(ctx)
}

func anyLane(old *wire.Deployment, commits *task.LastCommits, such func(*wire.Clock) bool) bool {
	return slices.ContainsFunc(old.Tasks()[:old.Width(0)], func(t wire.Task) bool { return such(&commits.Last(t).Lane.Clock) })
}

func hasReadLive(old *wire.Deployment, commits *task.LastCommits) bool {
	return anyLane(old, commits, func(c *wire.Clock) bool { return c.Heard != 0 })
}

func hasHadMarker(old *wire.Deployment, commits *task.LastCommits) bool {
	return slices.ContainsFunc(old.Tasks()[:old.Width(0)], func(t wire.Task) bool {
		epoch := commits.Last(t).Epoch
		return epoch > 0 && epoch != wire.LastEpoch
	})
}

// checkState refuses a replace that would lose some, unless the options accept that.
func (r *replacer) checkState(ctx context.Context, old broker.Store) error {
	next := r.plan.Next
	if r.plan.Rebuilds && !slices.ContainsFunc(next.Inputs, func(in *dataflow.Input) bool { return in.Live.Stream != "" || in.Live.Subjects != nil }) {
		return fmt.Errorf("%s %w: it names no `subjects` or `stream`, and what comes on %s is deleted once it is read", old.Name, ErrNoStream, old.Public("in"))
	}
	if r.options.Force {
		return nil
	}
	commits, err := r.lastCommits(ctx, old)
	switch {
	case err != nil:
		return err
	case r.plan.Rebuilds && len(next.Stages) > 0 && !next.Output.Updates() && !r.oldGraph.Output.Updates() && hasHadMarker(old.Deployment, commits):
		return fmt.Errorf("%s has had markers, which keep the records before them from counting again, and %w", old.Name, ErrIncomplete)
	case !hasReadLive(old.Deployment, commits):
		return nil
	case r.plan.Rebuilds && anyLane(old.Deployment, commits, func(c *wire.Clock) bool { return c.Unstreamed }):
		return fmt.Errorf("%s has had live records on %s, which are in no stream, and %w", old.Name, old.Public("in"), ErrIncomplete)
	case r.plan.Rebuilds && old.Backfill != 0 && !r.plan.Backfills:
		return fmt.Errorf("%s began with the records of files, and without --backfill %w", old.Name, ErrIncomplete)
	case r.plan.Rebuilds:
		return nil
	case r.plan.Backfills:
		return fmt.Errorf("%s %w", old.Name, ErrTooLate)
	case r.plan.LosesTable() && !r.oldGraph.Output.Updates():
		return fmt.Errorf("the live records that %s has read belong in its new table, and %w", old.Name, ErrWouldForget)
	case r.plan.LosesTable():
		return fmt.Errorf("the results of %s are a table of its live records, and %w", old.Name, ErrWouldForget)
	}
	for stage := 1; stage <= old.Stages && !r.oldGraph.Output.Updates(); stage++ {
		if r.plan.Forgets(stage) && (!old.Ending || !old.WantedSeal().Ends.Has(stage)) && remembers(old.Deployment, commits, stage) {
			return fmt.Errorf("reduce %d of %s remembers the keys of its live records, and %w", stage, old.Name, ErrWouldForget)
		}
	}
	return nil
}

// remembers also goes by the lanes, since records that wait for the watermark are in no table yet.
func remembers(old *wire.Deployment, commits *task.LastCommits, stage int) bool {
	for index := range old.Partitions {
		if commits.Last(wire.Task{Stage: stage, Index: index}).Held.Keys > 0 {
			return true
		}
	}
	return anyLane(old, commits, func(c *wire.Clock) bool { return c.Fed || c.Past != 0 })
}
