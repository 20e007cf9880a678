package deploy

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// leastPayload is the max_payload that the largest commit needs.
	leastPayload = 256 << 10
	// maxRounds is how often a deploy starts again because another command has changed the job.
	maxRounds = 8
)

// install is a deploy that replaces nothing. If it is for a backfill, the job that it creates reads no input.
func install(ctx context.Context, conn *broker.Conn, job Job, backfilling bool) (*Result, error) {
	if conn.MaxPayload() < leastPayload {
		return nil, fmt.Errorf("the server's max_payload is %d bytes, and Riffle needs 256 KiB", conn.MaxPayload())
	}
	for range maxRounds {
		c := newCandidate(conn, job)
		if backfilling {
			c.Backfilling, c.Seal = true, new(wire.Seal)
		}
		result, err := c.install(ctx)
		if broker.IsConflict(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		result.Notes = append(result.Notes, finish(ctx, c.Store)...)
		return result, nil
	}
	return nil, fmt.Errorf("other commands keep changing the job %s", job.Graph.Name)
}

func (c *candidate) install(ctx context.Context) (*Result, error) {
	stored, revision, err := c.Job(ctx, c.Name)
	switch {
	case err != nil:
		return nil, err
	case stored == nil:
	case stored.Ready && stored.Backfilling:
		return nil, fmt.Errorf("the job %s %w", c.Name, ErrBackfilling)
	case stored.Ready && stored.Ending:
		return nil, fmt.Errorf("the job %s %w", c.Name, ErrEnding)
	case stored.Ready && stored.Fingerprint != c.Fingerprint:
		return nil, fmt.Errorf("a job named %s %w", c.Name, ErrChanged)
	case stored.Ready:
		c.Deployment = stored
		return c.resume(ctx, revision)
	case stored.Fingerprint == c.Fingerprint && c.compilesTo(stored) && stored.Backfilling == c.Backfilling:
		c.Deployment = stored
		return c.settle(ctx, c.activate(ctx, revision))
	default:
		if err := clearLeftovers(ctx, broker.Store{Conn: c.Conn, Deployment: stored}, revision); err != nil {
			return nil, err
		}
		revision = 0
	}
	if revision, err = c.register(ctx, revision); err == nil {
		err = c.activate(ctx, revision)
	}
	return c.settle(ctx, err)
}

// disable keeps any command from making a deployment ready. With no fingerprint, a deploy that finds it starts afresh.
func disable(d *wire.Deployment) { d.Ready, d.Fingerprint = false, "" }

// clearLeftovers deletes what a deploy of another job, or a removal, has left. It fails with a conflict if that is still at work.
func clearLeftovers(ctx context.Context, s broker.Store, revision wire.Sequence) error {
	err := broker.AwaitOther(ctx, func() (bool, error) {
		_, now, err := s.Job(ctx, s.Name)
		return now != revision, err
	})
	if err != nil {
		return err
	}
	disable(s.Deployment)
	if revision, err = s.PutJob(ctx, s.Deployment, revision); err != nil {
		return err
	}
	if err := s.DeleteStreams(ctx); err != nil {
		return err
	}
	return s.PurgeJob(ctx, s.Name, revision)
}

// register configures the deployment and stores it, not yet ready, so that its streams can always be found.
func (c *candidate) register(ctx context.Context, revision wire.Sequence) (wire.Sequence, error) {
	if err := c.CheckSubjects(ctx); err != nil {
		return 0, err
	}
	if err := c.configure(ctx); err != nil {
		return 0, err
	}
	// A cluster may leave one of several nodes that create a bucket at once unanswered.
	if err := c.CreateBuckets(ctx, c.Replicas); err != nil {
		return 0, err
	}
	return c.PutJob(ctx, c.Deployment, revision)
}

// activate creates the streams, and stores the deployment as ready.
func (c *candidate) activate(ctx context.Context, revision wire.Sequence) error {
	if err := c.CreateStreams(ctx, c.job.Graph.Output.Keep); err != nil {
		return err
	}
	if err := c.storeFiles(ctx); err != nil {
		return err
	}
	_, err := c.PutJob(ctx, c.Deployment, revision)
	return err
}

// settle rolls back a candidate that has failed. One that was only cut off stays, for the same deploy to finish.
func (c *candidate) settle(ctx context.Context, failure error) (*Result, error) {
	if failure == nil {
		return &Result{Deployment: c.Deployment, Outcome: Created, Notes: c.notes}, nil
	}
	if ctx.Err() != nil || broker.IsTransient(failure) {
		return nil, failure
	}
	return nil, errors.Join(c.explain(failure), c.rollBack(ctx))
}

// rollBack deletes all that the candidate has made, unless a deploy of the same job has finished it meanwhile.
func (c *candidate) rollBack(ctx context.Context) error {
	stored, revision, err := c.Job(ctx, c.Name)
	if err != nil {
		return err
	}
	registered := stored != nil && stored.Original().ID == c.ID
	if registered && (stored.Ready || stored.ID != c.ID) {
		return nil
	}
	if registered {
		disable(c.Deployment)
		// A full server takes no write, and so none that would make the deployment ready.
		if next, err := c.PutJob(ctx, c.Deployment, revision); err == nil {
			revision = next
		} else if !errors.Is(broker.Explain(err), broker.ErrFull) {
			return err
		}
	}
	if err := c.DeleteCreatedStreams(ctx); err != nil {
		return err
	}
	if registered {
		if err := c.PurgeJob(ctx, c.Name, revision); err != nil {
			return err
		}
	}
	return c.deleteShared(ctx, c.ID)
}
