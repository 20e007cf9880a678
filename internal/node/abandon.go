package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/migrate"
)

// Survey prepares the replace of a job that may be broken, and loads its plan with load. If the job
// cannot run, or lacks a stream, it needs Force, and then creates what is missing.
func (r *Replacer) Survey(ctx context.Context, old broker.Store, load func() error) (notes []string, err error) {
	defects, err := old.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(defects, old.Outlives); i >= 0 {
		return nil, old.Advised(defects[i])
	}
	for _, d := range defects {
		ruinsLog := d.Stream == old.LogStream() && (d.Gone || d.Sealed)
		if !d.Gone && !ruinsLog {
			continue
		}
		if !r.Force {
			return nil, fmt.Errorf("%w: %w", ErrCannotFinish, d)
		}
		if ruinsLog {
			r.wreck, r.logSealed, r.logGone = d, d.Sealed, d.Gone
		} else if err := old.Recreate(ctx, d.Stream, r.Plan.Output.Keep); err != nil {
			return nil, err
		}
		if d.Gone {
			notes = append(notes, lossNote(old, d))
		}
	}
	switch err := load(); {
	case migrate.IsUnloadable(err) && !r.Force:
		return nil, fmt.Errorf("%w, since it no longer loads: %s", ErrCannotFinish, firstLine(err))
	case migrate.IsUnloadable(err):
		r.wreck = fmt.Errorf("the stored job no longer loads: %s", firstLine(err))
		r.standInPlan(old)
	case err != nil:
		return nil, err
	}
	return notes, nil
}

func lossNote(old broker.Store, d *broker.Defect) string {
	if d.Stream == old.LogStream() {
		return d.Error() + ", so the new job starts where the old one did, and may repeat its results"
	}
	return d.Error() + ", and what it held is lost"
}

// standInPlan makes the new plan do for an old one that is lost. Sealing a lane runs no step.
func (r *Replacer) standInPlan(old broker.Store) {
	graph := *r.Plan
	for _, source := range old.Sources {
		for len(graph.Inputs) <= source.Input {
			graph.Inputs = append(slices.Clip(graph.Inputs), graph.Inputs[0])
		}
	}
	r.OldPlan = &graph
}

// abandon seals the lanes of an old job that cannot run, and hands over without what it holds.
func (r *Replacer) abandon(ctx context.Context) error {
	if err := r.Abandon(ctx, r.wreck.Error()); err != nil {
		return err
	}
	// Only now can no lane start from the beginning of an empty log.
	if r.logGone {
		if err := r.Old.Recreate(ctx, r.Old.LogStream(), r.Plan.Output.Keep); err != nil {
			return err
		}
	}
	old := NewDriver(r.Old.Conn, r.oldJob())
	// A sealed log takes no commit from any owner.
	for index := 0; index < r.Old.Width(0) && !r.logSealed; index++ {
		if err := old.SealLane(ctx, index); err != nil {
			return err
		}
	}
	r.noteDropped(r.wreck.Error())
	return r.handOver(ctx)
}
