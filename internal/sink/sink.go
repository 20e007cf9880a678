// Package sink delivers a job's results to a KV bucket, or on a subject of its user's.
//
// A sink follows the results from a position that it commits, and may be cut off anywhere. Each message has
// the Stamp of its result, and is fenced by what its target held when that was last seen to lack it. So a
// replay or a stale owner neither stores a row twice nor takes a key back to an older value.
package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// The refusals of a write that a sink deals with itself. After any other error it starts again.
var (
	ErrFenced   = errors.New("another writer was first")
	ErrTooLarge = errors.New("it is too large")
)

// maxRounds is how often in a row other writers may come first.
const maxRounds = 64

// Log is a job's results, and the state of one of its sinks.
type Log interface {
	changelog.Stream
	// Load returns the last state, or nil, with the fence of the next.
	Load(ctx context.Context) (*wire.SinkState, wire.Sequence, error)
	Commit(ctx context.Context, state *wire.SinkState, fence wire.Sequence) (wire.Sequence, error)
	// AwaitBatch waits for the end of the batch that has a result, and returns where that is. An aborted batch's rows do not count.
	AwaitBatch(ctx context.Context, r *wire.Result) (end wire.Sequence, counts bool, err error)
}

// Stored is a message of a bucket or of a stream, without its data.
type Stored struct {
	// Subject is the key, in a bucket.
	Subject  string
	Sequence wire.Sequence
	// Stamp is zero if no job wrote it.
	Stamp   wire.Stamp
	Deleted bool
}

// Outcome is where a write is stored, or why it is not.
type Outcome struct {
	// Sequence is 0 for a write that was stored before.
	Sequence wire.Sequence
	Err      error
}

// Task is one sink of a job.
type Task struct {
	wire.Sink
	// Job and Series are as in a wire.Stamp.
	Job, Series string
	Log         Log
	Memory      *state.Memory
}

// owner is one attempt at a task.
type owner struct {
	*Task
	// committed is the last state that was stored, at fence, and next is what will be.
	committed, next wire.SinkState
	fence           wire.Sequence
	// isNew is set if there was no state.
	isNew bool
}

// load returns nil for a sink that is done.
func (t *Task) load(ctx context.Context) (*owner, error) {
	last, fence, err := t.Log.Load(ctx)
	if err != nil || t.IsDone(last) {
		return nil, err
	}
	o := &owner{Task: t, fence: fence, isNew: last == nil, next: wire.SinkState{Position: t.After}}
	if last != nil {
		o.next = *last
	}
	return o, nil
}

// commit stores the next state. It fails once another owner has committed, as each does before it writes.
func (o *owner) commit(ctx context.Context) error {
	o.committed = o.next
	o.committed.Targets = slices.Clone(o.next.Targets)
	return o.confirm(ctx)
}

// confirm shows that the task still had this owner after all that it has read so far.
func (o *owner) confirm(ctx context.Context) (err error) {
	o.fence, err = o.Log.Commit(ctx, &o.committed, o.fence)
	return err
}

func (o *owner) stamp(sequence wire.Sequence, number uint64) wire.Stamp {
	return wire.Stamp{Job: o.Job, Series: o.Series, Sequence: sequence, Number: number}
}

func (o *owner) leaveOut(rows int64, format string, args ...any) {
	o.next.LeftOut, o.next.Cause = o.next.LeftOut+rows, fmt.Sprintf(format, args...)
}
