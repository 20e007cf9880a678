package changelog

import (
	"context"
	"errors"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Errors of a Reader.
var (
	ErrNoSnapshot = errors.New("the results stream has lost the start of the table, as to a purge or to a limit that it was given; the job's next snapshot mends that, which may take half of `output.keep`")
	ErrTooSlow    = errors.New("the table's history is trimmed faster than it can be read; give the job a longer `output: {keep: ...}`")
)

// maxRestarts is how often a reader starts again from a later snapshot before it has had a whole table.
const maxRestarts = 8

// Stream is a job's results.
type Stream interface {
	// BeforeSnapshot returns the sequence before the last complete snapshot of the table, or before the table's start if it has none.
	BeforeSnapshot(ctx context.Context) (wire.Sequence, error)
	// Read returns a cursor of all results after a sequence.
	Read(ctx context.Context, after wire.Sequence) (Cursor, error)
}

// Cursor reads results in order, with their pieces joined.
type Cursor interface {
	// Next waits a short while for a result. It returns an Entry with none if there is none for now.
	Next(ctx context.Context) (Entry, error)
	// End is the stream's last message when the cursor was opened.
	End() wire.Sequence
	Close()
}

// Entry is what a Cursor has read.
type Entry struct {
	*wire.Result
	// AfterGap is set if results before this entry were deleted unread, other than those of an aborted batch.
	AfterGap bool
	// Latest is set if no message was left after this one.
	Latest bool
}

// Reader keeps a Fold up with a Stream. Where the results that it needs have been trimmed, it starts again from a later snapshot.
type Reader struct {
	*Fold
	// Check, if it is set, is asked whether the table still goes on, whenever there is a sign that it may not.
	Check func(context.Context) error

	stream Stream
	memory *state.Memory
	cursor Cursor
	// start is where the cursor was opened for a snapshot, and restarts counts such since the fold was last whole.
	start    wire.Sequence
	restarts int
	// read is the last result that was taken.
	read    wire.Sequence
	sawRows bool
}

// ReadTable returns a reader that starts with the whole table.
func ReadTable(ctx context.Context, stream Stream, memory *state.Memory) (*Reader, error) {
	r := &Reader{stream: stream, memory: memory}
	return r, r.Restart(ctx)
}

// ReadChanges returns a reader of what follows a Fold's Position.
func ReadChanges(ctx context.Context, stream Stream, memory *state.Memory, after wire.Sequence) (*Reader, error) {
	r := &Reader{stream: stream, memory: memory}
	return r, r.open(ctx, after, false)
}

// ReadSnapshot is ReadTable from a Fold's Snapshot.
func ReadSnapshot(ctx context.Context, stream Stream, memory *state.Memory, snapshot wire.Sequence) (*Reader, error) {
	r := &Reader{stream: stream, memory: memory}
	return r, r.open(ctx, snapshot-1, true)
}

// Restart drops what the fold holds, and goes on from the last snapshot.
func (r *Reader) Restart(ctx context.Context) error {
	after, err := r.stream.BeforeSnapshot(ctx)
	switch {
	case err != nil:
		return err
	case r.restarts > 0 && after == r.start:
		return ErrNoSnapshot
	case r.restarts > maxRestarts:
		return ErrTooSlow
	}
	r.start, r.restarts = after, r.restarts+1
	return r.open(ctx, after, true)
}

func (r *Reader) open(ctx context.Context, after wire.Sequence, fromSnapshot bool) error {
	cursor, err := r.stream.Read(ctx, after)
	if err != nil {
		return err
	}
	r.Close()
	r.Fold, r.cursor, r.read = NewFold(r.memory, after, fromSnapshot), cursor, after
	return nil
}

// Progress is how far Advance has come.
type Progress struct {
	// Whole is set if the fold's Position has moved on. Otherwise there was nothing more to read.
	Whole bool
	// Latest is set if nothing more is known to wait.
	Latest bool
}

// Advance reads until the table is whole again, or there is nothing more for now.
func (r *Reader) Advance(ctx context.Context) (Progress, error) {
	for {
		if p, err := r.step(ctx); p.Whole || p.Latest || err != nil {
			return p, err
		}
	}
}

// step reads one result.
func (r *Reader) step(ctx context.Context) (p Progress, err error) {
	e, err := r.cursor.Next(ctx)
	switch {
	case err != nil:
		return p, err
	case e.AfterGap:
		return p, r.Restart(ctx)
	case e.Result == nil:
		return Progress{Latest: true}, r.check(ctx)
	case e.Kind == wire.ResultRows && e.Batch == "" && !r.sawRows:
		r.sawRows = true
		if err := r.check(ctx); err != nil {
			return p, err
		}
	}
	r.read = e.Sequence
	if p.Whole, err = r.Add(e.Result); p.Whole {
		// A new table's rows follow its snapshot at once.
		r.restarts, p.Latest = 0, e.Latest && !e.StartsTable
	}
	return p, err
}

func (r *Reader) check(ctx context.Context) error {
	if r.Check == nil {
		return nil
	}
	return r.Check(ctx)
}

// IsCaughtUp reports whether the reader has had all that the stream had when it started.
func (r *Reader) IsCaughtUp() bool { return r.read >= r.cursor.End() }

// CatchUp reads all that the stream had when the reader started. The fold then has no Snapshot only if the job has published none yet.
func (r *Reader) CatchUp(ctx context.Context) error {
	for !r.IsCaughtUp() {
		if p, err := r.step(ctx); p.Latest || err != nil {
			return err
		}
	}
	return nil
}

// Close frees the reader. It may follow an error of any call.
func (r *Reader) Close() {
	if r.cursor != nil {
		r.cursor.Close()
		r.Fold.Close()
		r.cursor = nil
	}
}
