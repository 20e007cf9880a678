package deploy

import (
	"context"
	"errors"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

// Remove deletes a job with all its own streams. It finishes a removal that was cut off, and needs no free storage.
func Remove(ctx context.Context, conn *broker.Conn, name string) error {
	d, revision, err := conn.Job(ctx, name)
	switch {
	case errors.Is(err, wire.ErrDamaged):
		if err := conn.DeleteStreamsNamedFor(ctx, name); err != nil {
			return err
		}
		return conn.DeleteJob(ctx, name, revision)
	case err != nil:
		return err
	case d == nil:
		// A deploy that was killed before it stored the job may have left its probe.
		if err := (broker.Store{Conn: conn, Deployment: &wire.Deployment{Name: name}}).ClearProbes(ctx); err != nil {
			return err
		}
		_, err = conn.Open(ctx, name)
		return err
	}
	s := broker.Store{Conn: conn, Deployment: d}
	// If others take the reserve's room, only the streams can make more. A job that is then left
	// without some of them stops, and says so.
	if err := s.WithReserve(ctx, func() error { return s.Change(ctx, disable) }); err != nil && !broker.IsFull(err) {
		return err
	}
	// A replace may have got further since the job was read.
	if now, _, err := conn.Job(ctx, name); err != nil {
		return err
	} else if now != nil && now.Original().ID == d.Original().ID {
		s.Deployment = now
	}
	if err := s.DeleteStreams(ctx); err != nil {
		return err
	}
	if err := clearBucket(ctx, s); err != nil {
		return err
	}
	now, revision, err := conn.Job(ctx, name)
	if now == nil || now.ID != s.ID {
		return err
	}
	return conn.DeleteJob(ctx, name, revision)
}

// CheckRemovable returns why there is nothing to remove, if so. A job that cannot be opened may still be there.
func CheckRemovable(ctx context.Context, conn *broker.Conn, name string) error {
	_, err := conn.Open(ctx, name)
	if err == nil {
		return nil
	}
	if names, _ := conn.JobNames(ctx); slices.Contains(names, name) {
		return nil
	}
	return err
}
