package broker

import (
	"context"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/wire"
)

// Errors about deployed jobs.
var (
	ErrNoJob     = errors.New("no job is deployed")
	ErrOvertaken = errors.New("another command has replaced or removed the job meanwhile")
)

// Job returns a deployment, or nil, and the revision of its key.
func (c *Conn) Job(ctx context.Context, name string) (*wire.Deployment, wire.Sequence, error) {
	m, err := c.askLeader(ctx, bucketStream(wire.JobsBucket), request{LastOn: bucketPrefix(wire.JobsBucket) + name})
	switch {
	case isGone(err):
		return nil, 0, nil
	case m == nil:
		return nil, 0, err
	case len(m.Data) == 0:
		return nil, m.Sequence, nil
	}
	d, err := DecodeDeployment(name, m.Data)
	return d, m.Sequence, err
}

// DecodeDeployment reads a value of the jobs bucket.
func DecodeDeployment(name string, data []byte) (*wire.Deployment, error) {
	d, err := wire.DecodeDeployment(data)
	if err == nil && (d.Name != name || !d.IsSound()) {
		err = wire.ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the job %s: %w", name, err)
	}
	return d, nil
}

// JobNames returns the names of the deployed jobs.
func (c *Conn) JobNames(ctx context.Context) (names []string, err error) {
	all, err := c.values(ctx, wire.JobsBucket)
	for _, m := range all {
		names = append(names, m.Subject)
	}
	return names, err
}

// LoadableJobs returns all jobs but those that this program cannot read.
func (c *Conn) LoadableJobs(ctx context.Context) ([]Store, error) {
	jobs, _, err := c.Jobs(ctx)
	return jobs, err
}

// Jobs returns the jobs that this program can read, and reports whether those are all.
func (c *Conn) Jobs(ctx context.Context) (jobs []Store, all bool, err error) {
	stored, err := c.values(ctx, wire.JobsBucket)
	for _, m := range stored {
		if d, err := DecodeDeployment(m.Subject, m.Data); err == nil {
			jobs = append(jobs, Store{c, d})
		}
	}
	return jobs, len(jobs) == len(stored), err
}

// Open returns a deployed job.
func (c *Conn) Open(ctx context.Context, name string) (Store, error) {
	d, _, err := c.Job(ctx, name)
	if err != nil {
		return Store{}, err
	}
	if d == nil {
		names, _ := c.JobNames(ctx) // they are only for a hint
		return Store{}, fmt.Errorf("%w as %q%s", ErrNoJob, name, hint.DidYouMean(name, names))
	}
	if !d.Ready {
		return Store{}, fmt.Errorf("%w as %q: `riffle deploy` or `riffle remove` did not finish, and can be run again", ErrNoJob, name)
	}
	return Store{c, d}, nil
}

// Refresh returns the job as it is now, which may have been replaced, or an error if it has been removed.
func (s Store) Refresh(ctx context.Context) (Store, error) {
	now, err := s.Open(ctx, s.Name)
	if errors.Is(err, ErrNoJob) || err == nil && now.Original().ID != s.Original().ID {
		return s, fmt.Errorf("%w as %q any more", ErrNoJob, s.Name)
	}
	return now, err
}

// PutJob stores a deployment if the job's key is still at the given revision, and returns the new one.
func (c *Conn) PutJob(ctx context.Context, d *wire.Deployment, revision wire.Sequence) (wire.Sequence, error) {
	jobs, err := c.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return 0, err
	}
	return jobs.update(ctx, d.Name, d.Encode(), revision)
}

// DeleteJob deletes a job's key. That is a write, so on storage that is full it purges the key.
func (c *Conn) DeleteJob(ctx context.Context, name string, revision wire.Sequence) error {
	jobs, err := c.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	if err := jobs.Delete(ctx, name); !IsFull(err) {
		return err
	}
	return c.PurgeJob(ctx, name, revision)
}

// PurgeJob takes a job's key away. Unlike a deletion, that needs no room, and spares a later revision.
func (c *Conn) PurgeJob(ctx context.Context, name string, revision wire.Sequence) error {
	return c.purge(ctx, bucketStream(wire.JobsBucket), bucketPrefix(wire.JobsBucket)+name, revision+1)
}

// PutBlocks stores blocks as one blob, under a new subject that starts with name.
func (s Store) PutBlocks(ctx context.Context, name string, blocks ...[]byte) (wire.Blob, error) {
	blob, err := s.putBlob(ctx, name, func(write func([]byte) error) error {
		for _, block := range blocks {
			if err := write(block); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return blob, fmt.Errorf("cannot store the job in the stream %s: %w", s.BlobStream(), err)
	}
	return blob, nil
}

// DropBlob deletes a blob that nothing names.
func (s Store) DropBlob(ctx context.Context, blob wire.Blob) error {
	return s.purgeAll(ctx, s.BlobStream(), blob.Subject)
}

// DropEarlierBlobs deletes those that PutBlocks has stored under a name before the given one.
func (s Store) DropEarlierBlobs(ctx context.Context, name string, kept wire.Blob) error {
	return s.purge(ctx, s.BlobStream(), s.Private("blob."+name+".*"), kept.First)
}

// Change applies edit to the stored job, unless that is no longer this deployment.
func (s Store) Change(ctx context.Context, edit func(*wire.Deployment)) error {
	jobs, err := s.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	for {
		d, revision, err := s.Job(ctx, s.Name)
		if d == nil || d.ID != s.ID {
			return err
		}
		edit(d)
		if _, err := jobs.update(ctx, d.Name, d.Encode(), revision); !IsConflict(err) {
			return err
		}
	}
}

// Fail stops the job on all nodes. The first cause stays.
func (s Store) Fail(ctx context.Context, cause string) error {
	return s.FailFor(ctx, wire.NoLoss, cause)
}

// FailFor is Fail for a cause that may be a loss of input.
func (s Store) FailFor(ctx context.Context, loss wire.Loss, cause string) error {
	const maxCauseBytes = 4 << 10
	return s.Change(ctx, func(d *wire.Deployment) {
		if d.Failure == "" {
			d.Failure, d.Loss = cause[:min(len(cause), maxCauseBytes)], loss
		}
	})
}
