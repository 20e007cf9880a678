package sink

import (
	"cmp"
	"context"
	"errors"

	"github.com/riffle/riffle/internal/wire"
)

// Bounds on the results between two commits of a sink that takes each of them.
const (
	stepResults = 4096
	stepBytes   = 4 << 20
)

// consumer is what a sink makes of single results.
type consumer interface {
	take(r *wire.Result) error
	// deliver returns once all that was taken is.
	deliver(ctx context.Context) error
}

// follower gives a consumer the results after the sink's position, but for the rows of aborted batches.
type follower struct {
	*owner
	to consumer
	// read is the last result that was taken, and results and bytes are of those since the last commit.
	read           wire.Sequence
	results, bytes int
	// The last batch that was met ends at batchEnd.
	batchEnd    wire.Sequence
	batchCounts bool
}

// follow returns nil only when a sink that has ended is done.
func (o *owner) follow(ctx context.Context, to consumer) error {
	cursor, err := o.results().Read(ctx, o.next.Position)
	if err != nil {
		return err
	}
	defer cursor.Close()
	f := &follower{owner: o, to: to, read: o.next.Position}
	for {
		e, err := cursor.Next(ctx)
		if e.AfterGap {
			o.leaveOut(1, "results after message %d were deleted before they were delivered; they count as one", f.read)
		}
		switch {
		case errors.Is(err, errOver):
			return o.finish(ctx, cmp.Or(f.step(ctx), err))
		case err == nil && e.Result != nil:
			err = f.take(ctx, e.Result)
		}
		if err == nil && (e.Result == nil || e.Latest || f.results >= stepResults || f.bytes >= stepBytes) {
			err = f.step(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func (f *follower) take(ctx context.Context, r *wire.Result) (err error) {
	ofBatch := r.Kind == wire.ResultRows && r.Batch != ""
	if ofBatch && r.Sequence > f.batchEnd {
		if err := f.step(ctx); err != nil {
			return err
		}
		if f.batchEnd, f.batchCounts, err = f.Log.AwaitBatch(ctx, r); err != nil {
			return err
		}
	}
	f.read, f.results, f.bytes = r.Sequence, f.results+1, f.bytes+len(r.Data)
	if ofBatch && !f.batchCounts {
		return nil
	}
	return f.to.take(r)
}

func (f *follower) step(ctx context.Context) error {
	if f.read == f.committed.Position {
		return nil
	}
	f.next.Position, f.results, f.bytes = f.read, 0, 0
	if err := f.to.deliver(ctx); err != nil {
		return err
	}
	return f.commit(ctx)
}
