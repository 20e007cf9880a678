package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/wire"
)

// ErrOvertaken says that a replace cannot go on.
var ErrOvertaken = errors.New("another command has replaced or removed the job meanwhile")

// Replacement is what a replace stores, step by step: Prepare, End and Switch. Each step is noted
// in the old deployment before it has effects, so a replace can start again after any of them.
type Replacement struct {
	Old, New Store
	Notes    []string
	draft    *draft
}

// Prepare stores the job that is to replace s, and creates the streams that are its alone. If
// the server refuses any of that, the old job is left as it was.
func (s Store) Prepare(ctx context.Context, graph *dataflow.Graph, text []byte) (*Replacement, error) {
	d := s.newDraft(graph, text)
	d.replaces, d.Lineage, d.InputBytes, d.Guarded = s.Deployment, s.Founder().ID, s.InputBytes, s.Guarded
	d.Inlets = max(s.Lanes, s.Inlets)
	if s.Ending {
		// A replace that was cut off may have opened its lanes' subjects.
		d.Inlets = max(d.Inlets, s.Next.Lanes, s.Next.Inlets)
	}
	r := &Replacement{Old: s, New: d.Store, draft: d}
	err := r.prepare(ctx)
	if err == nil || ctx.Err() != nil || passes(err) {
		return r, err
	}
	return nil, errors.Join(d.explain(err), r.withdraw(ctx))
}

func (r *Replacement) prepare(ctx context.Context) error {
	earlier := r.Old.Next
	announce := func() error {
		return r.store(ctx, earlier, func(d *wire.Deployment) { d.Next, d.Retired = r.New.Deployment, earlier })
	}
	if err := r.Old.deleteRetired(ctx); err != nil {
		return err
	}
	if earlier != nil {
		// This one may come to read the streams that were created on users' subjects, so it takes charge of them.
		r.New.Sources, r.New.Shared = earlier.Sources, slices.Clone(earlier.Shared)
		// Its own streams may hold the room that this one needs. They go only once it can no longer be switched to.
		if err := announce(); err != nil {
			return err
		}
		if err := r.Old.delete(ctx, r.Old.streamsOf(earlier)); err != nil {
			return err
		}
	}
	if err := r.draft.layOut(ctx); err != nil {
		return err
	}
	r.Notes = r.draft.notes
	if err := announce(); err != nil {
		return err
	}
	if err := r.draft.deleteShared(ctx, ""); err != nil {
		return err
	}
	return r.Blame(ctx, r.draft.furnish(ctx, r.New.ownStreams()))
}

// withdraw deletes all that the replace has made.
func (r *Replacement) withdraw(ctx context.Context) error {
	err := r.store(ctx, r.New.Deployment, func(d *wire.Deployment) {
		// A job that is ending needs its Next, from which a later replace takes no streams.
		if !d.Ending {
			d.Next, d.Retired = nil, r.New.Deployment
		}
	})
	if err != nil && !errors.Is(err, ErrOvertaken) && !errors.Is(Explain(err), ErrFull) {
		return err
	}
	if err := r.New.delete(ctx, r.New.ownStreams()); err != nil {
		return err
	}
	return r.draft.deleteShared(ctx, r.New.ID)
}

// Blame takes the outcome of a step. If that failed because another command has taken the job over,
// it deletes what this one has made, and returns ErrOvertaken.
func (r *Replacement) Blame(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	d, _, err := r.Old.job(ctx, r.Old.Name)
	if err != nil || r.replaces(d, r.New.Deployment) || d != nil && d.ID == r.New.ID {
		return failure
	}
	return errors.Join(ErrOvertaken, r.withdraw(ctx))
}

// store edits the old deployment, if it is still to be replaced by next, which may be nil.
func (r *Replacement) store(ctx context.Context, next *wire.Deployment, edit func(*wire.Deployment)) error {
	jobs, err := r.Old.OpenBucket(ctx, wire.JobsBucket)
	for err == nil {
		d, revision, err := r.Old.job(ctx, r.Old.Name)
		switch {
		case err != nil:
			return err
		case d != nil && d.ID == r.New.ID:
			// The answer to the last edit was lost.
			return nil
		case !r.replaces(d, next) && !r.replaces(d, r.New.Deployment):
			return ErrOvertaken
		}
		edit(d)
		if _, err := jobs.update(ctx, d.Name, wire.Encode(d), revision); !IsConflict(err) {
			return err
		}
	}
	return err
}

func (r *Replacement) replaces(d, next *wire.Deployment) bool {
	return d != nil && d.ID == r.Old.ID && d.Ready && (d.Next == nil) == (next == nil) && (next == nil || d.Next.ID == next.ID)
}

// Refresh reads the old deployment again.
func (r *Replacement) Refresh(ctx context.Context) error {
	d, _, err := r.Old.job(ctx, r.Old.Name)
	if err != nil {
		return err
	}
	if !r.replaces(d, r.New.Deployment) {
		return ErrOvertaken
	}
	r.Old.Deployment = d
	return nil
}

// End tells the old deployment's lanes to stop for good, and its other tasks to finish even if it had stopped.
func (r *Replacement) End(ctx context.Context) error {
	return r.store(ctx, r.New.Deployment, func(d *wire.Deployment) { d.Ending, d.Failure = true, "" })
}

// Switch starts the new deployment where the old one's lanes were sealed. It takes their last
// commits, and the checkpoint that the new lanes inherit.
func (r *Replacement) Switch(ctx context.Context, oldPlan, graph *dataflow.Graph, sealed []*wire.Commit, inherited []byte) (err error) {
	next := r.New
	if err := r.Refresh(ctx); err != nil {
		return err
	}
	// From here on, the results stream takes nothing from the old publisher.
	if err := next.takeOver(ctx, graph.Output.Keep); err != nil {
		return err
	}
	if err := r.cutInput(ctx, sealed); err != nil {
		return err
	}
	for i := range next.Sources {
		source := &next.Sources[i]
		if err := r.cutSource(ctx, source, sealed, func(input int) bool { return oldPlan.Inputs[input].Name == graph.Inputs[source.Input].Name }); err != nil {
			return err
		}
	}
	if next.Inherited, err = next.putBlob(ctx, "inherited", func(write func([]byte) error) error { return write(inherited) }); err != nil {
		return err
	}
	results, err := next.Extent(ctx, next.ResultsStream())
	if err != nil {
		return err
	}
	next.Published, next.Retired = results.Last, &wire.Deployment{Name: next.Name, ID: r.Old.ID, FrameStreams: r.Old.FrameStreams}
	switchOver := func(d *wire.Deployment) {
		next.Uncleared = d.Uncleared
		*d = *next.Deployment
	}
	if err := r.store(ctx, next.Deployment, switchOver); errors.Is(err, ErrOvertaken) {
		return errors.Join(err, r.restore(ctx))
	} else if err != nil {
		return err
	}
	if err := r.restore(ctx); err != nil {
		return err
	}
	r.Notes = append(r.Notes, next.finish(ctx)...)
	return next.deleteRetired(ctx)
}

// restore fits the lasting streams to the replace that has won, since the takeOver of one that has
// lost may have come later. Both call it, so one of them does so last.
func (r *Replacement) restore(ctx context.Context) error {
	now, err := r.Old.Open(ctx, r.Old.Name)
	if errors.Is(err, ErrNoJob) || err == nil && now.ID == r.Old.ID {
		return nil
	} else if err != nil {
		return err
	}
	graph, err := now.Plan(ctx)
	if err != nil {
		return err
	}
	return now.takeOver(ctx, graph.Output.Keep)
}

func (s Store) deleteRetired(ctx context.Context) error { return s.delete(ctx, s.streamsOf(s.Retired)) }

// takeOver fits the lasting streams to the deployment. What else an operator has set on them stays.
func (s Store) takeOver(ctx context.Context, keep time.Duration) error {
	for _, want := range s.lastingStreams(keep) {
		err := s.editStream(ctx, want.Name, func(config *jetstream.StreamConfig) {
			if config.MaxAge != want.MaxAge {
				// The server refuses a window that is longer than MaxAge, and picks one that fits.
				config.Duplicates = 0
			}
			config.Subjects, config.SubjectTransform, config.MaxAge, config.Replicas = want.Subjects, want.SubjectTransform, want.MaxAge, s.Replicas
		})
		if err != nil {
			return err
		}
	}
	return nil
}
