package deploy

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/wire"
)

// replacement is what a replace stores, step by step: prepare, end and switchOver. Each step is noted
// in the old deployment before it has effects, so a replace can start again after any of them.
type replacement struct {
	old   broker.Store
	next  *candidate
	notes []string
}

// prepare stores the job that is to replace old, and creates the streams that are its alone. If
// the server refuses any of that, the old job is left as it was.
func prepare(ctx context.Context, old broker.Store, job Job) (*replacement, error) {
	next := newCandidate(old.Conn, job)
	next.replaces, next.Lineage, next.InputBytes, next.ReservesSubjects = old.Deployment, old.Original().ID, old.InputBytes, old.ReservesSubjects
	next.MostLanes, next.Backfill = max(old.Lanes, old.MostLanes), old.Backfill
	if old.Ending {
		// A replace that was cut off may have opened its lanes' subjects.
		next.MostLanes = max(next.MostLanes, old.Next.Lanes, old.Next.MostLanes)
	}
	r := &replacement{old: old, next: next}
	err := r.provision(ctx)
	if err == nil || ctx.Err() != nil || broker.IsTransient(err) {
		return r, err
	}
	return nil, errors.Join(next.explain(err), r.rollBack(ctx))
}

func (r *replacement) provision(ctx context.Context) error {
	earlier := r.old.Next
	register := func() error {
		return r.edit(ctx, earlier, func(d *wire.Deployment) { d.Next, d.Retired = r.next.Deployment, earlier })
	}
	if err := r.old.DeleteOwnStreams(ctx, r.old.Retired); err != nil {
		return err
	}
	if earlier != nil {
		// This one may come to read the streams that were created on users' subjects, so it takes charge of them.
		r.next.Sources, r.next.Shared = earlier.Sources, slices.Clone(earlier.Shared)
		// Its own streams may hold the room that this one needs. They go only once it can no longer be switched to.
		if err := register(); err != nil {
			return err
		}
		if err := r.old.DeleteOwnStreams(ctx, earlier); err != nil {
			return err
		}
	}
	if err := r.next.configure(ctx); err != nil {
		return err
	}
	r.notes = r.next.notes
	if err := register(); err != nil {
		return err
	}
	if err := r.next.deleteShared(ctx, ""); err != nil {
		return err
	}
	err := r.next.CreateOwnStreams(ctx)
	if err == nil {
		err = r.next.storeFiles(ctx)
	}
	return r.checkOvertaken(ctx, err)
}

// rollBack deletes all that the replace has made.
func (r *replacement) rollBack(ctx context.Context) error {
	err := r.edit(ctx, r.next.Deployment, func(d *wire.Deployment) {
		// A job that is ending needs its Next, from which a later replace takes no streams.
		if !d.Ending {
			d.Next, d.Retired = nil, r.next.Deployment
		}
	})
	if err != nil && !errors.Is(err, broker.ErrOvertaken) && !errors.Is(broker.Explain(err), broker.ErrFull) {
		return err
	}
	if err := r.next.DeleteOwnStreams(ctx, r.next.Deployment); err != nil {
		return err
	}
	return r.next.deleteShared(ctx, r.next.ID)
}

// checkOvertaken takes the outcome of a step. If that failed because another command has taken the job over,
// it deletes what this one has made, and returns ErrOvertaken.
func (r *replacement) checkOvertaken(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	d, _, err := r.old.Job(ctx, r.old.Name)
	if err != nil || r.replaces(d, r.next.Deployment) || d != nil && d.ID == r.next.ID {
		return failure
	}
	return errors.Join(broker.ErrOvertaken, r.restore(ctx), r.rollBack(ctx))
}

// edit changes the old deployment, if it is still to be replaced by next, which may be nil.
func (r *replacement) edit(ctx context.Context, next *wire.Deployment, change func(*wire.Deployment)) error {
	for {
		d, revision, err := r.old.Job(ctx, r.old.Name)
		switch {
		case err != nil:
			return err
		case d != nil && d.ID == r.next.ID:
			// The answer to the last edit was lost.
			return nil
		case !r.replaces(d, next) && !r.replaces(d, r.next.Deployment):
			return broker.ErrOvertaken
		}
		change(d)
		if _, err := r.old.PutJob(ctx, d, revision); !broker.IsConflict(err) {
			return err
		}
	}
}

func (r *replacement) replaces(d, next *wire.Deployment) bool {
	return d != nil && d.ID == r.old.ID && d.Ready && (d.Next == nil) == (next == nil) && (next == nil || d.Next.ID == next.ID)
}

// refresh reads the old deployment again.
func (r *replacement) refresh(ctx context.Context) error {
	d, _, err := r.old.Job(ctx, r.old.Name)
	if err != nil {
		return err
	}
	if !r.replaces(d, r.next.Deployment) {
		return broker.ErrOvertaken
	}
	r.old.Deployment = d
	return nil
}

// end tells the old deployment's lanes to stop for good, and its other tasks to obey a seal. It clears a failure, unless it is given one.
func (r *replacement) end(ctx context.Context, seal wire.Seal, backfilling bool, failure string) error {
	return r.edit(ctx, r.next.Deployment, func(d *wire.Deployment) {
		if d.Ending {
			d.Seal = new(d.WantedSeal())
		}
		d.Ending, d.Seal, d.Backfilling, d.Failure = true, d.Seal.Join(seal), backfilling, failure
	})
}

// reopenResults gives the results stream back to an old deployment that is ending, whose seal may yet grow.
// A replace that was cut off may have taken it, and opened the subjects of more lanes.
func reopenResults(ctx context.Context, old broker.Store) error {
	if !old.Ending {
		return nil
	}
	graph, err := migrate.Load(ctx, old)
	if jobstore.IsUnloadable(err) {
		return nil
	} else if err != nil {
		return err
	}
	d := *old.Deployment
	d.MostLanes = max(d.MostLanes, d.Next.Lanes, d.Next.MostLanes)
	return broker.Store{Conn: old.Conn, Deployment: &d}.TakeOver(ctx, graph.Output.Keep)
}

// switchOver starts the new deployment, whose lanes have been given their cuts. inherit gives its tasks their state.
func (r *replacement) switchOver(ctx context.Context, inherit func() error) error {
	next := r.next.Store
	if err := r.refresh(ctx); err != nil {
		return err
	}
	// From here on, the results stream takes nothing from the old publisher.
	if err := next.TakeOver(ctx, r.next.job.Graph.Output.Keep); err != nil {
		return err
	}
	results, err := next.Extent(ctx, next.ResultsStream())
	if err != nil {
		return err
	}
	next.Published, next.Retired = results.Last, &wire.Deployment{Name: next.Name, ID: r.old.ID, FrameStreams: r.old.FrameStreams}
	if err := inherit(); err != nil {
		return err
	}
	promote := func(d *wire.Deployment) {
		next.Uncleared = d.Uncleared
		*d = *next.Deployment
	}
	if err := r.edit(ctx, next.Deployment, promote); err != nil {
		return err
	}
	if err := r.restore(ctx); err != nil {
		return err
	}
	r.notes = append(r.notes, finish(ctx, next)...)
	return next.DeleteOwnStreams(ctx, next.Retired)
}

// restore fits the lasting streams to the replace that has won, since the TakeOver of one that has
// lost may have come later. Both call it, so one of them does so last.
func (r *replacement) restore(ctx context.Context) error {
	now, err := r.old.Open(ctx, r.old.Name)
	switch {
	case errors.Is(err, broker.ErrNoJob):
		return nil
	case err != nil:
		return err
	case now.ID == r.old.ID:
		return reopenResults(ctx, now)
	}
	graph, err := migrate.Load(ctx, now)
	if err != nil {
		return err
	}
	return now.TakeOver(ctx, graph.Output.Keep)
}
