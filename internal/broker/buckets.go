package broker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// LeaseAge is when the server forgets a lease. Nodes stop heeding one well before.
const LeaseAge = time.Minute

// Bucket is one of the key-value buckets that all jobs share.
type Bucket struct {
	conn *Conn
	name string
	kv   jetstream.KeyValue
}

// OpenBucket opens a bucket, and creates it if need be.
func (c *Conn) OpenBucket(ctx context.Context, name string) (*Bucket, error) {
	return c.openBucket(ctx, name, 0)
}

// openBucket gives a new bucket so many replicas, or the default for 0.
func (c *Conn) openBucket(ctx context.Context, name string, replicas int) (*Bucket, error) {
	open := func(ctx context.Context) (jetstream.KeyValue, error) { return c.js.KeyValue(ctx, name) }
	kv, err := attempt(ctx, c, open)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		err = c.WithReplicas(ctx, replicas, func(a *AccountLimits) (err error) {
			config := jetstream.KeyValueConfig{Bucket: name, Description: "Belongs to Riffle", Replicas: a.Replicas, MaxBytes: a.BucketBytes()}
			if name == wire.NodesBucket {
				config.TTL = LeaseAge
			}
			kv, err = attempt(ctx, c, func(ctx context.Context) (jetstream.KeyValue, error) { return c.js.CreateKeyValue(ctx, config) })
			if errors.Is(err, jetstream.ErrBucketExists) {
				kv, err = attempt(ctx, c, open)
			}
			return err
		})
	}
	if errors.Is(err, nats.ErrNoResponders) {
		return nil, fmt.Errorf("cannot open the bucket %s; is JetStream enabled on the server? %w", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open the bucket %s: %w", name, err)
	}
	return &Bucket{c, name, kv}, nil
}

// BucketBytes returns a bucket's max_bytes, or 0 where it needs none. It holds thousands of jobs or leases.
func (a *AccountLimits) BucketBytes() int64 {
	if a.NeedsMaxBytes {
		return a.Capped(4 << 20)
	}
	return 0
}

// sharedBuckets are those that all jobs share.
func sharedBuckets() []string { return []string{wire.JobsBucket, wire.NodesBucket} }

// MissingBuckets returns how many of the buckets do not exist yet.
func (c *Conn) MissingBuckets(ctx context.Context) (missing int, err error) {
	for _, name := range sharedBuckets() {
		if _, err := c.Extent(ctx, bucketStream(name)); isGone(err) {
			missing++
		} else if err != nil {
			return 0, err
		}
	}
	return missing, nil
}

// CreateBuckets creates those that are missing.
func (c *Conn) CreateBuckets(ctx context.Context, replicas int) error {
	for _, name := range sharedBuckets() {
		if _, err := c.openBucket(ctx, name, replicas); err != nil {
			return err
		}
		// A node may have created it, and has no permission to update it.
		extent, err := c.Extent(ctx, bucketStream(name))
		if err == nil && extent.Last == 0 {
			err = c.storeSettings(ctx, bucketStream(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ReplicateBuckets gives the buckets at least so many replicas, since no job runs without them.
func (c *Conn) ReplicateBuckets(ctx context.Context, replicas int) error {
	for _, name := range sharedBuckets() {
		err := c.editStream(ctx, bucketStream(name), func(config *jetstream.StreamConfig) { config.Replicas = max(config.Replicas, replicas) })
		if err != nil {
			return err
		}
	}
	return nil
}

func bucketStream(name string) string { return "KV_" + name }
func bucketPrefix(name string) string { return "$KV." + name + "." }

// Follow returns a reader of every key's value, and then of each change.
func (b *Bucket) Follow(ctx context.Context) (*Reader, error) {
	return b.conn.Follow(ctx, bucketStream(b.name), 0, bucketPrefix(b.name)+">")
}

// Key returns the key that a message of Follow is for. The message has no data if the key was deleted.
func (b *Bucket) Key(m *Message) string { return strings.TrimPrefix(m.Subject, bucketPrefix(b.name)) }

// Put sets a key.
func (b *Bucket) Put(ctx context.Context, key string, value []byte) error {
	_, err := attempt(ctx, b.conn, func(ctx context.Context) (uint64, error) { return b.kv.Put(ctx, key, value) })
	return err
}

// Delete deletes a key.
func (b *Bucket) Delete(ctx context.Context, key string) error {
	_, err := attempt(ctx, b.conn, func(ctx context.Context) (struct{}, error) { return struct{}{}, b.kv.Delete(ctx, key) })
	return err
}

// Replace sets a key, unless it has changed since a message of Follow.
func (b *Bucket) Replace(ctx context.Context, last *Message, value []byte) error {
	_, err := b.update(ctx, b.Key(last), value, last.Sequence)
	return err
}

// update sets a key that is still at the given revision, and returns the new one.
func (b *Bucket) update(ctx context.Context, key string, value []byte, revision wire.Sequence) (wire.Sequence, error) {
	next, err := attempt(ctx, b.conn, func(ctx context.Context) (uint64, error) { return b.kv.Update(ctx, key, value, uint64(revision)) })
	return wire.Sequence(next), err
}

// values returns the messages of all keys that a bucket has, as its leader knows them.
func (c *Conn) values(ctx context.Context, bucket string) (all []*Message, err error) {
	for next := wire.Sequence(1); ; {
		m, err := c.askLeader(ctx, bucketStream(bucket), request{Sequence: next, NextOn: bucketPrefix(bucket) + ">"})
		if isGone(err) {
			return nil, nil
		} else if m == nil {
			return all, err
		}
		next = m.Sequence + 1
		if len(m.Data) > 0 {
			m.Subject = strings.TrimPrefix(m.Subject, bucketPrefix(bucket))
			all = append(all, m)
		}
	}
}

// Nodes returns the last lease of each node that the server remembers, or the note that it has gone, with the node as its Subject.
func (c *Conn) Nodes(ctx context.Context) ([]*Message, error) { return c.values(ctx, wire.NodesBucket) }

// Leases is Nodes without those notes.
func (c *Conn) Leases(ctx context.Context) ([]*Message, error) {
	all, err := c.Nodes(ctx)
	return slices.DeleteFunc(all, func(m *Message) bool {
		lease, unreadable := wire.Decode[wire.Lease](m.Data)
		return unreadable == nil && lease.Gone != nil
	}), err
}
