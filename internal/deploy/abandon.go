package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/wire"
)

// inspectStreams needs Force if the old job lacks a stream or cannot commit, and then creates what is missing.
func (r *replacer) inspectStreams(ctx context.Context, old broker.Store, next Job) error {
	defects, err := old.Inspect(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(defects, old.Outlives); i >= 0 {
		return old.Advised(defects[i])
	}
	for _, d := range defects {
		ruinsLog := d.Stream == old.LogStream() && (d.Gone || d.Sealed)
		if !d.Gone && !ruinsLog {
			continue
		}
		if !r.options.Force {
			return fmt.Errorf("%w: %w", ErrCannotFinish, d)
		}
		if ruinsLog {
			r.unrunnable, r.logSealed, r.logGone = d, d.Sealed, d.Gone
		} else if err := old.Recreate(ctx, d.Stream, next.Graph.Output.Keep); err != nil {
			return err
		}
		if d.Gone {
			r.losses = append(r.losses, lossNote(old, d))
		}
	}
	return nil
}

func lossNote(old broker.Store, d *broker.Defect) string {
	if d.Stream == old.LogStream() {
		return d.Error() + ", so the new job starts where the old one did, and may repeat its results"
	}
	return d.Error() + ", and what it held is lost"
}

// loadOld needs Force if the old job no longer loads.
func (r *replacer) loadOld(ctx context.Context, old broker.Store, next Job) error {
	text, err := old.OpenBlob(ctx, old.Files)()
	if err == nil {
		r.oldGraph, err = migrate.Load(ctx, old, r.options.Extensions...)
	}
	if err == nil {
		r.options.Observer.Replacing(Job{Graph: r.oldGraph, Text: text}, next)
		return nil
	}
	if !jobstore.IsUnloadable(err) {
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	if !r.options.Force {
		return fmt.Errorf("%w, since it no longer loads: %s", ErrCannotFinish, cause)
	}
	r.unrunnable = fmt.Errorf("the stored job no longer loads: %s", cause)
	r.oldGraph, r.substituted = substituteGraph(old, next.Graph), true
	return nil
}

// substituteGraph makes the new graph do for an old one that is lost. Sealing a lane runs no step.
func substituteGraph(old broker.Store, next *dataflow.Graph) *dataflow.Graph {
	graph := *next
	for _, source := range old.Sources {
		for len(graph.Inputs) <= source.Input {
			graph.Inputs = append(slices.Clip(graph.Inputs), graph.Inputs[0])
		}
	}
	return &graph
}

// abandon seals the lanes of an old job that cannot run, and hands over without what it holds.
func (r *replacer) abandon(ctx context.Context) error {
	if err := r.end(ctx, wire.Seal{}, r.plan.Backfills, r.unrunnable.Error()); err != nil {
		return err
	}
	// Only now can no lane start from the beginning of an empty log.
	if r.logGone {
		if err := r.old.Recreate(ctx, r.old.LogStream(), r.next.job.Graph.Output.Keep); err != nil {
			return err
		}
	}
	if err := r.refresh(ctx); err != nil {
		return err
	}
	old := node.NewDriver(r.old.Conn, r.oldJob())
	// A sealed log takes no commit from any owner.
	for index := 0; index < r.old.Width(0) && !r.logSealed; index++ {
		if err := old.SealLane(ctx, index); err != nil {
			return err
		}
	}
	r.noteDropped(r.unrunnable.Error())
	return r.handOver(ctx)
}
