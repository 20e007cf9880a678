package results

import (
	"cmp"
	"context"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// fold is what a tail makes of results. It is a pointer to a feed's state.
type fold[S any] interface {
	*S
	add(r *wire.Result, stored record.Instant)
	// settle says that no result has come for a while.
	settle()
	// lacksStart reports whether all that it has had goes on from results that it has not.
	lacksStart() bool
}

// tail is the end of a job's results on some subjects.
type tail struct {
	store  broker.Store
	tokens string
	// It has none up to floor, and none after until unless that is 0.
	floor, until wire.Sequence
	// messages is how many it starts with, if there are so many, and reads in a second at most. Where more come, it skips ahead.
	messages uint64
}

// follow keeps a feed up with a tail. start returns an empty state, and is told whether it misses earlier results.
func follow[S any, F fold[S]](t tail, start func(earlier bool) F) func(context.Context, *feed[S]) error {
	return func(ctx context.Context, f *feed[S]) error {
		for t := t; ; {
			extent, err := t.store.Extent(ctx, t.store.ResultsStream())
			if err != nil {
				return err
			}
			end := min(cmp.Or(t.until, extent.Last), extent.Last)
			after, err := t.store.SeekLast(ctx, t.tokens, t.floor, end, t.messages)
			if err != nil {
				return err
			}
			reader, err := t.store.ReadResults(ctx, t.tokens, after)
			if err != nil {
				return err
			}
			state := start(after > t.floor)
			err = catchUp(ctx, reader, state, end, t.until != 0)
			switch {
			case err != nil:
			case state.lacksStart():
				t.messages *= 4
			default:
				f.publish(state)
				if t.until == 0 {
					err = keepUp(ctx, reader, f, state, t.messages)
				}
			}
			reader.Close()
			if err != nil || t.until != 0 && !state.lacksStart() {
				return err
			}
		}
	}
}

// catchUp reads through end. If that is final, it takes nothing later.
func catchUp[S any, F fold[S]](ctx context.Context, reader *broker.ResultReader, state F, end wire.Sequence, final bool) error {
	drained, err := reader.Drained(ctx)
	for !drained && err == nil {
		var r *wire.Result
		if r, err = reader.Next(ctx); r == nil || final && r.Sequence > end {
			break
		}
		state.add(r, reader.Stored())
		drained = r.Sequence >= end || reader.Pending == 0
	}
	state.settle()
	return err
}

// keepUp returns nil once it has fallen so far behind that a new start is less work.
func keepUp[S any, F fold[S]](ctx context.Context, reader *broker.ResultReader, f *feed[S], state F, perSecond uint64) error {
	for began, read := time.Now(), uint64(0); ; read++ {
		if read == perSecond {
			if err := broker.Sleep(ctx, time.Second-time.Since(began)); err != nil || reader.Pending > 2*perSecond {
				return err
			}
			began, read = time.Now(), 0
		}
		r, err := reader.Next(ctx)
		switch {
		case err != nil:
			return err
		case r == nil:
			f.change(state.settle)
		default:
			f.change(func() { state.add(r, reader.Stored()) })
		}
	}
}
