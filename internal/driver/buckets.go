package driver

import (
	"context"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/wire"
)

// Buckets has the KV buckets that lookups read. It is safe for concurrent use.
type Buckets interface {
	// Fresh returns a bucket with every change that was acknowledged before the call. A Log classifies its errors as Other.
	Fresh(ctx context.Context, name string) (*ops.Bucket, error)
}

// bucketViews gives one task buckets that are no older than the messages which it reads.
//
// A view that was asked for after a message was stored has all changes that were acknowledged before
// that was published. Views change only between messages, so a record that runs twice finds the same values.
type bucketViews struct {
	source  Buckets
	streams Streams
	// names are the buckets that the task reads, and views is shared with its chains.
	names []string
	views ops.BucketViews
	// The views are good for the messages of stream up to covered, and for so many more of them.
	stream  string
	covered wire.Sequence
	left    int
}

// viewBuckets gives the attempt's job views of the buckets that its task reads.
func (a *attempt) viewBuckets() {
	a.buckets = bucketViews{source: a.Buckets, streams: a.log, names: a.job.Graph.BucketsOf(a.task.Stage), views: ops.BucketViews{}}
	job := *a.job
	job.Buckets = a.buckets.views
	a.job = &job
}

// load has the source read the buckets, so that a task does not wait for its first record to find that it cannot.
func (b *bucketViews) load(ctx context.Context) error {
	defer b.release()
	return b.refresh(ctx)
}

// cover comes before the task reads a message that it has taken from a cursor.
func (b *bucketViews) cover(ctx context.Context, stream string, message wire.Sequence, cursor interface{ Buffered() bool }) error {
	if len(b.names) == 0 {
		return nil
	}
	if stream == b.stream && message <= b.covered && b.left > 0 {
		b.left--
		return nil
	}
	if cursor.Buffered() {
		// One more question makes the views good for all that wait.
		extent, err := b.streams.Extent(ctx, stream)
		if err != nil {
			return err
		}
		message = max(message, extent.Last)
	}
	if err := b.refresh(ctx); err != nil {
		return err
	}
	b.stream, b.covered, b.left = stream, message, burst
	return nil
}

func (b *bucketViews) refresh(ctx context.Context) (err error) {
	b.release()
	for _, name := range b.names {
		if b.views[name], err = b.source.Fresh(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// release lets go of the views, which keep values in memory that have since changed.
func (b *bucketViews) release() {
	b.left = 0
	clear(b.views)
}
