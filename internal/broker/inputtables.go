package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// CreateInputBucket creates a KV bucket for a job to read, unless there is one. At 0 bytes it has no limit.
func (c *Conn) CreateInputBucket(ctx context.Context, name string, replicas int, maxBytes int64) error {
	_, err := attempt(ctx, c, func(ctx context.Context) (jetstream.KeyValue, error) {
		return c.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Replicas: replicas, MaxBytes: maxBytes})
	})
	if errors.Is(err, jetstream.ErrBucketExists) {
		return nil
	}
	return err
}

// SnapshotStart returns the first message of the job's last whole snapshot, or 0 if it has none.
func (s Store) SnapshotStart(ctx context.Context) (wire.Sequence, error) {
	m, err := s.askLeader(ctx, s.ResultsStream(), request{LastOn: s.Public(snapshotEndTokens)})
	if m == nil {
		return 0, err
	}
	last, err := s.parseResult(m)
	if err != nil {
		return 0, err
	}
	return last.First, nil
}
