package sink

import (
	"context"
	"errors"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/wire"
)

// errOver says that a sink which a replace has ended has read all that it can.
var errOver = errors.New("the sink has ended")

// results returns those that the sink takes.
func (o *owner) results() changelog.Stream {
	if o.Ended {
		return endedStream{o.Log, o.Through}
	}
	return o.Log
}

// finish takes the error that has ended a sink's work.
func (o *owner) finish(ctx context.Context, err error) error {
	if !errors.Is(err, errOver) {
		return err
	}
	o.next.Position, o.next.Filling = o.Through, false
	return o.commit(ctx)
}

// endedStream is the results as far as a sink that has ended takes them. A later snapshot is no use to it.
type endedStream struct {
	changelog.Stream
	through wire.Sequence
}

func (endedStream) BeforeSnapshot(context.Context) (wire.Sequence, error) { return 0, errOver }

func (s endedStream) Read(ctx context.Context, after wire.Sequence) (changelog.Cursor, error) {
	cursor, err := s.Stream.Read(ctx, after)
	return endedCursor{cursor, s.through}, err
}

type endedCursor struct {
	changelog.Cursor
	through wire.Sequence
}

func (c endedCursor) Next(ctx context.Context) (changelog.Entry, error) {
	e, err := c.Cursor.Next(ctx)
	if err == nil && (e.Result == nil && c.End() >= c.through || e.Result != nil && e.Sequence > c.through) {
		err = errOver
	}
	return e, err
}
