package memlog

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/ops"
)

// Buckets is a driver.Buckets in memory.
type Buckets struct {
	mu      sync.Mutex
	buckets ops.BucketViews
}

var _ driver.Buckets = (*Buckets)(nil)

// NewBuckets returns one that starts with the given buckets, which may be nil.
func NewBuckets(buckets ops.BucketViews) *Buckets {
	b := &Buckets{buckets: ops.BucketViews{}}
	maps.Copy(b.buckets, buckets)
	return b
}

// Set makes a bucket hold something else. With nil it no longer exists.
func (b *Buckets) Set(name string, bucket *ops.Bucket) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.buckets[name] = bucket
}

// Fresh implements driver.Buckets.
func (b *Buckets) Fresh(_ context.Context, name string) (*ops.Bucket, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buckets[name] == nil {
		return nil, fmt.Errorf("the bucket %s does not exist", name)
	}
	return b.buckets[name], nil
}
