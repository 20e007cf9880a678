package broker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// Errors about deployed jobs.
var (
	ErrNoJob   = errors.New("no job is deployed")
	ErrChanged = errors.New("is deployed, and differs from this one")
	ErrEnding  = errors.New("is being replaced, or its replace was cut off")
)

// job returns a deployment, or nil, and the revision of its key.
func (c *Conn) job(ctx context.Context, name string) (*wire.Deployment, wire.Sequence, error) {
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
	d, err := wire.Decode[wire.Deployment](data)
	if err == nil && d.Edges == nil {
		// In format 1, each stage feeds the next.
		for stage := range min(d.Stages, 64) + 1 {
			d.Edges = append(d.Edges, []int{stage + 1})
		}
	}
	if err == nil && (d.Name != name || !d.Edges.Fit(d.Stages) || min(d.Lanes, d.Partitions, d.FrameStreams, d.MessageBytes) < 1 || d.Ending && d.Next == nil) {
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

// Open returns a deployed job.
func (c *Conn) Open(ctx context.Context, name string) (Store, error) {
	d, _, err := c.job(ctx, name)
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
	if errors.Is(err, ErrNoJob) || err == nil && now.Founder().ID != s.Founder().ID {
		return s, fmt.Errorf("%w as %q any more", ErrNoJob, s.Name)
	}
	return now, err
}

// Plan loads the job from the files that were stored with it. Without its extensions, the plan can only be looked at.
func (s Store) Plan(ctx context.Context, own ...*extension.Extension) (*dataflow.Graph, error) {
	var files [][]byte
	for next := s.OpenBlob(ctx, s.Files); ; {
		file, err := next()
		if errors.Is(err, io.EOF) && files != nil {
			return jobfile.Load(s.Name+".yaml", files[0], plan.Files{Assets: files[1:]}, own...)
		} else if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
}

// change applies edit to the stored job, unless that is no longer this deployment.
func (s Store) change(ctx context.Context, edit func(*wire.Deployment)) error {
	jobs, err := s.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	for {
		d, revision, err := s.job(ctx, s.Name)
		if d == nil || d.ID != s.ID {
			return err
		}
		edit(d)
		if _, err := jobs.update(ctx, d.Name, wire.Encode(d), revision); !IsConflict(err) {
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
	return s.change(ctx, func(d *wire.Deployment) {
		if d.Failure == "" {
			d.Failure, d.Loss = cause[:min(len(cause), maxCauseBytes)], loss
		}
	})
}
