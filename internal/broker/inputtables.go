package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// CreateInputBucket creates a KV bucket for a job to read, unless there is one. At 0 bytes it has no limit.
func (c *Conn) CreateInputBucket(ctx context.Context, name string, replicas int, maxBytes int64) error {
	return c.createUserBucket(ctx, jetstream.KeyValueConfig{Bucket: name, Replicas: replicas, MaxBytes: maxBytes})
}

// createUserBucket leaves one that exists as it is.
func (c *Conn) createUserBucket(ctx context.Context, config jetstream.KeyValueConfig) error {
	_, err := attempt(ctx, c, func(ctx context.Context) (jetstream.KeyValue, error) { return c.js.CreateKeyValue(ctx, config) })
	if errors.Is(err, jetstream.ErrBucketExists) {
		return nil
	} else if err != nil {
		return err
	}
	return c.storeSettings(ctx, bucketStream(config.Bucket))
}
