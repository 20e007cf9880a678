package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// leastPayload is the max_payload that the largest commit needs.
	leastPayload = 256 << 10
	// maxDeployRounds is how often a deploy starts again because another command has changed the job.
	maxDeployRounds = 8
)

// Deployed says what Deploy did.
type Deployed struct {
	Store
	// Unchanged is set if the job was deployed already, and Resumed if it had stopped.
	Unchanged, Resumed bool
	// Broken is set if it has a defect that only a replace gets past.
	Broken bool
	Notes  []string
}

// Deploy stores a job and creates its streams. It finishes a deploy that was cut off, and lets a
// job that has failed try again. One that the server refuses leaves nothing of the job.
func (c *Conn) Deploy(ctx context.Context, graph *dataflow.Graph, text []byte) (*Deployed, error) {
	if c.MaxPayload() < leastPayload {
		return nil, fmt.Errorf("the server's max_payload is %d bytes, and Riffle needs 256 KiB", c.MaxPayload())
	}
	for range maxDeployRounds {
		done, err := c.deploy(ctx, graph, text)
		if IsConflict(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		done.Notes = append(done.Notes, done.finish(ctx)...)
		return done, nil
	}
	return nil, fmt.Errorf("other commands keep changing the job %s", graph.Name)
}

// finish does what a deployment can run without, and returns notes on what is amiss.
func (s Store) finish(ctx context.Context) (notes []string) {
	if err := s.replicateBuckets(ctx, s.Replicas); err != nil {
		notes = append(notes, fmt.Sprintf("the job has %d replicas, and depends on a bucket that has fewer: %s", s.Replicas, err))
	}
	if warning := s.Captured(ctx); warning != "" {
		notes = append(notes, warning)
	}
	return notes
}

func (c *Conn) deploy(ctx context.Context, graph *dataflow.Graph, text []byte) (*Deployed, error) {
	stored, revision, err := c.job(ctx, graph.Name)
	if err != nil {
		return nil, err
	}
	d := c.newDraft(graph, text)
	switch {
	case stored == nil:
	case stored.Ready && stored.Ending:
		return nil, fmt.Errorf("the job %s %w", graph.Name, ErrEnding)
	case stored.Ready && stored.Fingerprint != graph.Fingerprint:
		return nil, fmt.Errorf("a job named %s %w", graph.Name, ErrChanged)
	case stored.Ready:
		d.Deployment = stored
		return d.resume(ctx, revision)
	case stored.Fingerprint == graph.Fingerprint:
		d.Deployment = stored
		return d.conclude(ctx, d.install(ctx, revision))
	default:
		if err := (Store{c, stored}).supersede(ctx, revision); err != nil {
			return nil, err
		}
		revision = 0
	}
	if revision, err = d.announce(ctx, revision); err == nil {
		err = d.install(ctx, revision)
	}
	return d.conclude(ctx, err)
}

// resume lets a deployed job that has stopped try again.
func (d *draft) resume(ctx context.Context, revision wire.Sequence) (*Deployed, error) {
	mended, defects, err := d.mend(ctx)
	if err != nil {
		return nil, err
	}
	done := &Deployed{Store: d.Store, Unchanged: true, Resumed: d.Failure != "" || mended, Broken: len(defects) > 0}
	for _, defect := range defects {
		done.Notes = append(done.Notes, d.Advised(defect).Error())
	}
	if done.Resumed {
		d.Failure, d.Loss = "", wire.NoLoss
		if _, err := d.put(ctx, revision); err != nil {
			return nil, err
		}
	}
	return done, d.deleteRetired(ctx)
}

// put stores the deployment if the job's key is still at the given revision, and returns the new one.
func (s Store) put(ctx context.Context, revision wire.Sequence) (wire.Sequence, error) {
	jobs, err := s.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return 0, err
	}
	return jobs.update(ctx, s.Name, wire.Encode(s.Deployment), revision)
}

// giveUp keeps any command from making the deployment ready.
func (s Store) giveUp(ctx context.Context, revision wire.Sequence) (wire.Sequence, error) {
	s.Ready, s.Fingerprint = false, ""
	return s.put(ctx, revision)
}

// supersede deletes what a deploy of another job, or a removal, has left. It fails with a conflict if that is still at work.
func (s Store) supersede(ctx context.Context, revision wire.Sequence) error {
	err := awaitOther(ctx, func() (bool, error) {
		_, now, err := s.job(ctx, s.Name)
		return now != revision, err
	})
	if err != nil {
		return err
	}
	if revision, err = s.giveUp(ctx, revision); err != nil {
		return err
	}
	if err := s.deleteStreams(ctx); err != nil {
		return err
	}
	return s.purgeKey(ctx, s.Name, revision)
}

// purgeKey takes a job's key away. Unlike a deletion, that needs no room, and spares a later revision.
func (c *Conn) purgeKey(ctx context.Context, name string, revision wire.Sequence) error {
	return c.purge(ctx, bucketStream(wire.JobsBucket), bucketPrefix(wire.JobsBucket)+name, revision+1)
}

// announce lays the deployment out and stores it, not yet ready, so that its streams can always be found.
func (d *draft) announce(ctx context.Context, revision wire.Sequence) (wire.Sequence, error) {
	if err := d.checkSubjects(ctx); err != nil {
		return 0, err
	}
	if err := d.layOut(ctx); err != nil {
		return 0, err
	}
	// A cluster may leave one of several nodes that create a bucket at once unanswered.
	for _, name := range []string{wire.JobsBucket, wire.NodesBucket} {
		if _, err := d.openBucket(ctx, name, d.Replicas); err != nil {
			return 0, err
		}
	}
	return d.put(ctx, revision)
}

func (d *draft) install(ctx context.Context, revision wire.Sequence) error {
	if err := d.furnish(ctx, d.streams(d.graph.Output.Keep)); err != nil {
		return err
	}
	_, err := d.put(ctx, revision)
	return err
}

// conclude withdraws a draft that has failed. One that was only cut off stays, for the same deploy to finish.
func (d *draft) conclude(ctx context.Context, failure error) (*Deployed, error) {
	if failure == nil {
		return &Deployed{Store: d.Store, Notes: d.notes}, nil
	}
	if ctx.Err() != nil || passes(failure) {
		return nil, failure
	}
	return nil, errors.Join(d.explain(failure), d.withdraw(ctx))
}

// withdraw deletes all that the draft has made, unless a deploy of the same job has finished it meanwhile.
func (d *draft) withdraw(ctx context.Context) error {
	stored, revision, err := d.job(ctx, d.Name)
	if err != nil {
		return err
	}
	announced := stored != nil && stored.Founder().ID == d.ID
	if announced && (stored.Ready || stored.ID != d.ID) {
		return nil
	}
	if announced {
		// A full server takes no write, and so none that would make the deployment ready.
		if next, err := d.giveUp(ctx, revision); err == nil {
			revision = next
		} else if !errors.Is(Explain(err), ErrFull) {
			return err
		}
	}
	if err := d.deleteExactly(ctx, d.streams(0)); err != nil {
		return err
	}
	if announced {
		if err := d.purgeKey(ctx, d.Name, revision); err != nil {
			return err
		}
	}
	return d.deleteShared(ctx, d.ID)
}
