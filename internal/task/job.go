// Package task has the map, reduce and publish tasks as state machines: messages and entries of
// the commit log go in, and entries to commit come out.
//
// A reader is a fold over the log, so a replay emits the same rows in the same order, whatever its
// memory. What may be trimmed is a function of committed facts. Nothing here does I/O or reads a clock.
package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Job is what the tasks of one deployment share in one process.
type Job struct {
	*wire.Deployment
	Graph  *dataflow.Graph
	Memory *state.Memory
	Limits Limits
	// EncodeRow writes the rows of a named batch. If it is nil they are lines of JSON, as in the results stream.
	EncodeRow record.RowEncoder
	// Buckets belongs to one task, whose driver keeps it fresh.
	Buckets ops.BucketViews

	// FilesAt, unless it is 0, is the time at which the job's own lanes begin to read files, whose records may be in any order.
	FilesAt record.Instant

	interrupt func() error
}

// Until returns the job for one task, whose long loops ask interrupt now and then, and end with the
// error that it returns. Once it has returned one, it must always do so.
func (j *Job) Until(interrupt func() error) *Job {
	own := *j
	own.Memory, own.interrupt = j.Memory.Until(interrupt), interrupt
	return &own
}

func (j *Job) interrupted() error {
	if j.interrupt == nil {
		return nil
	}
	return j.interrupt()
}

// Limits are sizes on which no result depends.
type Limits struct {
	// BlockBytes is the size of a block of entries.
	BlockBytes int
	// InlineBytes is how much of its sends a commit may carry itself.
	InlineBytes int
	// CombineBytes is how much a task gathers before it must commit.
	CombineBytes int
	// InputBytes is how much a lane reads before it must commit. At 0 there is no such bound.
	InputBytes int64
	// QuotaBytes is how much of a task's sends may be unread before it waits.
	QuotaBytes int64
	// CheckpointBytes is how much a job stores before a task with no state takes a checkpoint.
	CheckpointBytes int64
}

// slackBytes is how much of one record's rows a task holds at once, and how far a lane may pass
// CombineBytes before it commits in the middle of a message.
func (l *Limits) slackBytes() int { return max(l.CombineBytes/4, 1) }

// leewayBytes is how much a task's outboxes may grow before they are weighed again.
func (l *Limits) leewayBytes() int { return min(l.slackBytes(), 256<<10) }

// Entry is a commit with the blocks that it names.
type Entry struct {
	// Sequence is the entry's place in the log, once it has one.
	Sequence wire.Sequence
	*wire.Commit
	// Blocks has an element for each send. A reader needs only those that are for it.
	Blocks [][]state.Block
}

// Origin returns what stands for a task's last commit before it has made any.
func (j *Job) Origin(t wire.Task) *wire.Commit {
	c := &wire.Commit{Task: t, Watermark: record.Earliest, Floor: make([]wire.Sequence, j.FrameStreams),
		Recovery: wire.Recovery{Needs: make([]wire.Sequence, j.FrameStreams)}}
	if t.Stage == 0 {
		c.Position, c.Recovery.Checkpoint = j.After, j.Inherited
		c.Lane = &wire.Lane{Input: j.Cursor}
		if t.Index >= j.Lanes {
			source := &j.Sources[t.Index-j.Lanes]
			c.Lane.Source, c.Lane.Stream = source.After, source.Cursor
		}
	}
	return c
}

// DecodeCommit reads a commit, and checks that it fits the job.
func (j *Job) DecodeCommit(data []byte) (*wire.Commit, error) {
	c, err := wire.Decode[wire.Commit](data)
	if err == nil && (!j.Has(c.Task) || (c.Task.Stage == 0) != (c.Lane != nil) || len(c.Floor) != j.FrameStreams ||
		len(c.Recovery.Needs) != j.FrameStreams || slices.ContainsFunc(c.Sends, func(s wire.Send) bool {
		return s.Stream < 0 || s.Stream >= j.FrameStreams || !j.Has(j.Reader(c.Task, &s))
	})) {
		err = wire.ErrDamaged
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read a commit: %w", err)
	}
	return c, nil
}

// LogFilter returns the commits that a task past stage 0 reads. Where results update, those of the publisher begin each update.
func (j *Job) LogFilter(t wire.Task) []string {
	filter := j.Deployment.LogFilter(t)
	if j.Updates() && t != j.Publisher() {
		filter = append(filter, j.CommitSubject(j.Publisher()))
	}
	return filter
}

// Fault is an error that stops a job, since trying again cannot mend it.
type Fault struct{ Cause error }

func (f *Fault) Error() string { return f.Cause.Error() }
func (f *Fault) Unwrap() error { return f.Cause }

// Faultf returns a Fault with a formatted cause.
func Faultf(format string, args ...any) error { return &Fault{fmt.Errorf(format, args...)} }

// IsFault reports whether err stops the job.
func IsFault(err error) bool {
	_, is := errors.AsType[*Fault](err)
	return is || errors.Is(err, state.ErrCorrupt) || errors.Is(err, wire.ErrDamaged)
}

// Describe names a task for users.
func (j *Job) Describe(t wire.Task) string {
	switch {
	case t == j.Publisher():
		return "the publisher"
	case t.Stage > 0:
		return fmt.Sprintf("partition %d of reduce %d", t.Index, t.Stage)
	case t.Index >= j.Lanes:
		return "the lane of " + j.Sources[t.Index-j.Lanes].Subject
	}
	return fmt.Sprintf("lane %d", t.Index)
}
