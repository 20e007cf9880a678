package broker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// Remove deletes a job with all its own streams. It finishes a removal that was cut off, and needs no free storage.
func (c *Conn) Remove(ctx context.Context, name string) error {
	d, revision, err := c.job(ctx, name)
	switch {
	case errors.Is(err, wire.ErrDamaged):
		return c.removeDamaged(ctx, name, revision)
	case err != nil:
		return err
	case d == nil:
		// A deploy that was killed before it stored the job may have left its trial.
		if err := (Store{c, &wire.Deployment{Name: name}}).clearTrials(ctx); err != nil {
			return err
		}
		_, err = c.Open(ctx, name)
		return err
	}
	s := Store{c, d}
	// With no fingerprint, a deploy that finds the remains starts afresh.
	retire := func() error { return s.change(ctx, func(d *wire.Deployment) { d.Ready, d.Fingerprint = false, "" }) }
	// If others take the reserve's room, only the streams can make more. A job that is then left
	// without some of them stops, and says so.
	if err := s.WithReserve(ctx, retire); err != nil && !IsFull(err) {
		return err
	}
	// A replace may have got further since the job was read.
	if now, _, err := c.job(ctx, name); err != nil {
		return err
	} else if now != nil && now.Founder().ID == d.Founder().ID {
		s.Deployment = now
	}
	if err := s.deleteStreams(ctx); err != nil {
		return err
	}
	now, revision, err := c.job(ctx, name)
	if now == nil || now.ID != s.ID {
		return err
	}
	return c.forget(ctx, name, revision)
}

// forget deletes a job's key. That is a write, so on storage that is still full it purges the key.
func (c *Conn) forget(ctx context.Context, name string, revision wire.Sequence) error {
	jobs, err := c.OpenBucket(ctx, wire.JobsBucket)
	if err != nil {
		return err
	}
	if err := jobs.Delete(ctx, name); !IsFull(err) {
		return err
	}
	return c.purgeKey(ctx, name, revision)
}

// removeDamaged deletes a job whose record cannot be read. It knows the streams by their description.
func (c *Conn) removeDamaged(ctx context.Context, name string, revision wire.Sequence) error {
	s := Store{c, &wire.Deployment{Name: name}}
	var streams []jetstream.StreamConfig
	names := c.js.StreamNames(ctx)
	for stream := range names.Name() {
		if strings.HasPrefix(stream, "riffle_"+name+"_") {
			streams = append(streams, jetstream.StreamConfig{Name: stream, Subjects: []string{s.Private(">")}})
		}
	}
	if err := names.Err(); err != nil {
		return fmt.Errorf("cannot list the streams: %w", err)
	}
	if err := s.delete(ctx, streams); err != nil {
		return err
	}
	return c.forget(ctx, name, revision)
}
