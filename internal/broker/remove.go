package broker

import (
	"context"

	"github.com/riffle/riffle/internal/wire"
)

// Remove deletes a job with all its own streams. It finishes a removal that was cut off.
func (c *Conn) Remove(ctx context.Context, name string) error {
	d, _, err := c.job(ctx, name)
	if err != nil {
		return err
	} else if d == nil {
		_, err = c.Open(ctx, name)
		return err
	}
	s := Store{c, d}
	// With no fingerprint, a deploy that finds the remains starts afresh.
	if err := s.change(ctx, func(d *wire.Deployment) { d.Ready, d.Fingerprint = false, "" }); err != nil {
		return err
	}
	if err := s.deleteStreams(ctx); err != nil {
		return err
	}
	jobs, err := c.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	return jobs.Delete(ctx, name)
}
