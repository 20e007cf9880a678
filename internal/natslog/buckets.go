package natslog

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/ops"
)

// bucketsShare divides a process's memory budget, to give what all its copies of buckets may take.
const bucketsShare = 4

// Buckets is a driver.Buckets that watches each bucket once, for all tasks of a process.
type Buckets struct {
	conn *broker.Conn
	// limitBytes bounds usedBytes, which is what all copies take.
	limitBytes int64
	usedBytes  atomic.Int64

	mu         sync.Mutex
	copies     map[string]*bucketCopy
	goroutines sync.WaitGroup
}

var _ driver.Buckets = (*Buckets)(nil)

// NewBuckets returns one with no copies, for a process with the given budget.
func NewBuckets(conn *broker.Conn, memoryBytes int64) *Buckets {
	return &Buckets{conn: conn, limitBytes: memoryBytes / bucketsShare, copies: map[string]*bucketCopy{}}
}

// Keep lets Fresh be called for some buckets, until release is. None is read before it is asked for.
func (b *Buckets) Keep(names []string) (release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	var kept []*bucketCopy
	for _, name := range names {
		if b.copies[name] == nil {
			ctx, stop := context.WithCancel(context.Background())
			c := &bucketCopy{all: b, name: name, requests: make(chan chan<- freshBucket), stopped: ctx.Done(), stop: stop}
			b.copies[name] = c
			b.goroutines.Go(func() { c.run(ctx) })
		}
		b.copies[name].keepers++
		kept = append(kept, b.copies[name])
	}
	return func() { b.release(kept) }
}

func (b *Buckets) release(copies []*bucketCopy) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range copies {
		c.keepers--
		if c.keepers == 0 {
			c.stop()
			delete(b.copies, c.name)
		}
	}
}

// Fresh implements driver.Buckets. Calls that wait together share one question to the server.
func (b *Buckets) Fresh(ctx context.Context, name string) (*ops.Bucket, error) {
	b.mu.Lock()
	c := b.copies[name]
	b.mu.Unlock()
	if c == nil {
		return nil, fmt.Errorf("the bucket %s is no longer watched", name)
	}
	answer := make(chan freshBucket, 1)
	for requests := c.requests; ; requests = nil {
		select {
		case requests <- answer:
		case fresh := <-answer:
			return fresh.bucket, describeBucketError(name, fresh.err)
		case <-c.stopped:
			return nil, fmt.Errorf("the bucket %s is no longer watched", name)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// describeBucketError keeps only an error's text, which a task would otherwise take for news of its job's own streams.
func describeBucketError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, broker.ErrNoBucket):
		return fmt.Errorf("%s; `nats kv add %s` creates it", err.Error(), name)
	}
	return fmt.Errorf("cannot read the bucket %s: %s", name, err.Error())
}

// Close ends all watches, and waits for them.
func (b *Buckets) Close() {
	b.mu.Lock()
	for _, c := range b.copies {
		c.stop()
	}
	b.mu.Unlock()
	b.goroutines.Wait()
}

// ReadBuckets returns what some buckets hold now, for a process with the given budget. It leaves no watch.
func ReadBuckets(ctx context.Context, conn *broker.Conn, names []string, memoryBytes int64) (views ops.BucketViews, err error) {
	buckets := NewBuckets(conn, memoryBytes)
	defer buckets.Close()
	buckets.Keep(names)
	views = ops.BucketViews{}
	for _, name := range names {
		if views[name], err = buckets.Fresh(ctx, name); err != nil {
			return nil, err
		}
	}
	return views, nil
}
