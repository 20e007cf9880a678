package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/wire"
)

// ErrOvertaken says that a replace cannot go on.
var ErrOvertaken = errors.New("another command has replaced or removed the job meanwhile")

// Replacement is what a replace stores, step by step: Prepare, End and Switch. Each step is noted
// in the old deployment before it has effects, so a replace can start again after any of them.
type Replacement struct {
	Old, New Store
	Notes    []string
}

// Prepare stores the job that is to replace s, and creates the streams that are its alone.
func (s Store) Prepare(ctx context.Context, plan *topology.Plan, text []byte) (r *Replacement, err error) {
	r = &Replacement{Old: s, New: Store{s.Conn, s.layOut(plan)}}
	next := r.New.Deployment
	if next.Sources, r.Notes, err = s.findSources(ctx, plan, &draft{Store: r.New}); err != nil {
		return nil, err
	}
	next.Lineage, next.Inlets = s.Founder().ID, max(s.Lanes, s.Inlets)
	if s.Ending {
		// A replace that was cut off may have opened its lanes' subjects.
		next.Inlets = max(next.Inlets, s.Next.Lanes, s.Next.Inlets)
	}
	if err := s.deleteRetired(ctx); err != nil {
		return nil, err
	}
	// The streams of an earlier attempt go only once that can no longer be switched to.
	if err := r.store(ctx, s.Next, func(d *wire.Deployment) { d.Next, d.Retired = next, s.Next }); err != nil {
		return nil, err
	}
	if err := s.delete(ctx, s.streamsOf(s.Next)); err != nil {
		return nil, err
	}
	return r, r.New.furnish(ctx, r.New.ownStreams(), plan, text)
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
func (r *Replacement) Switch(ctx context.Context, oldPlan, plan *topology.Plan, sealed []*wire.Commit, inherited []byte) (err error) {
	next := r.New
	if err := r.Refresh(ctx); err != nil {
		return err
	}
	// From here on, the results stream takes nothing from the old publisher.
	if err := next.takeOver(ctx, plan.Output.Keep); err != nil {
		return err
	}
	if err := r.cutInput(ctx, sealed); err != nil {
		return err
	}
	for i := range next.Sources {
		source := &next.Sources[i]
		if err := r.cutSource(ctx, source, sealed, func(input int) bool { return oldPlan.Inputs[input].Name == plan.Inputs[source.Input].Name }); err != nil {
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
	if err := r.store(ctx, next.Deployment, func(d *wire.Deployment) { *d = *next.Deployment }); errors.Is(err, ErrOvertaken) {
		return errors.Join(err, r.giveBack(ctx))
	} else if err != nil {
		return err
	}
	return next.deleteRetired(ctx)
}

// giveBack undoes a takeOver that came after that of a replace which has won.
func (r *Replacement) giveBack(ctx context.Context) error {
	now, err := r.Old.Open(ctx, r.Old.Name)
	if errors.Is(err, ErrNoJob) || err == nil && now.ID == r.Old.ID {
		return nil
	} else if err != nil {
		return err
	}
	plan, err := now.Plan(ctx)
	if err != nil {
		return err
	}
	return now.takeOver(ctx, plan.Output.Keep)
}

func (s Store) deleteRetired(ctx context.Context) error { return s.delete(ctx, s.streamsOf(s.Retired)) }

// takeOver fits the lasting streams to the deployment. What else an operator has set on them stays.
func (s Store) takeOver(ctx context.Context, keep time.Duration) error {
	for _, want := range s.lastingStreams(keep) {
		_, err := attempt(ctx, s.Conn, func(ctx context.Context) (jetstream.Stream, error) {
			stream, err := s.js.Stream(ctx, want.Name)
			if err != nil {
				return nil, err
			}
			config := stream.CachedInfo().Config
			config.Subjects, config.SubjectTransform, config.MaxAge, config.Replicas = want.Subjects, want.SubjectTransform, want.MaxAge, s.Replicas
			// The server refuses a window that is longer than MaxAge, and picks one that fits.
			config.Duplicates = 0
			return s.js.UpdateStream(ctx, config)
		})
		if err != nil {
			return fmt.Errorf("cannot update the stream %s: %w", want.Name, err)
		}
	}
	return nil
}
