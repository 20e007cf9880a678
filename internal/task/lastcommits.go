package task

import (
	"fmt"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// LastCommits has the last known commit of each of a job's tasks. It may lag behind the log: all that
// follows from it still holds later.
type LastCommits struct {
	job  *Job
	last map[wire.Task]Entry
	// Sequence is that of the last entry.
	Sequence wire.Sequence
	// floor is the highest of all tasks', so that each stream of frames has reached it.
	floor       []wire.Sequence
	storedBytes int64
}

// NewLastCommits returns those of a job in which nothing has happened.
func NewLastCommits(job *Job) *LastCommits {
	b := &LastCommits{job: job, last: map[wire.Task]Entry{}, floor: make([]wire.Sequence, job.FrameStreams)}
	for _, t := range job.Tasks() {
		b.last[t] = Entry{Commit: job.Origin(t)}
	}
	return b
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

// Note takes an entry of the log. Those older than the task's last are ignored.
func (b *LastCommits) Note(sequence wire.Sequence, c *wire.Commit) {
	last := b.last[c.Task]
	if sequence <= last.Sequence {
		return
	}
	b.storedBytes += c.StoredBytes - last.StoredBytes
	b.last[c.Task], b.Sequence = Entry{Sequence: sequence, Commit: c}, max(b.Sequence, sequence)
	for i, floor := range c.Floor {
		b.floor[i] = max(b.floor[i], floor)
	}
}

// Clone returns a copy that does not change with b.
func (b *LastCommits) Clone() *LastCommits {
	clone := *b
	clone.last, clone.floor = maps.Clone(b.last), slices.Clone(b.floor)
	return &clone
}

// Last returns a task's last commit, or its origin.
func (b *LastCommits) Last(t wire.Task) *wire.Commit { return b.last[t].Commit }

// Floor returns for each stream of frames a sequence that is past all that commits have named.
func (b *LastCommits) Floor() []wire.Sequence { return slices.Clone(b.floor) }

// Released grows whenever a task lets go of frames below a Floor, as all must in turn before any are trimmed.
func (b *LastCommits) Released(below []wire.Sequence) (sum wire.Sequence) {
	for _, last := range b.last {
		for i, floor := range last.Floor {
			sum += min(floor, below[i]) + min(last.Recovery.Needs[i], below[i])
		}
	}
	return sum
}

// Cuts are for each of a job's streams a sequence below which no recovery needs anything.
type Cuts struct {
	Input, Log wire.Sequence
	Frames     []wire.Sequence
}

// Cuts returns what may be trimmed. It is safe to act on however late.
func (b *LastCommits) Cuts() Cuts {
	const highest = ^wire.Sequence(0)
	cuts := Cuts{Input: highest, Log: highest, Frames: slices.Repeat([]wire.Sequence{highest}, len(b.floor))}
	for t, last := range b.last {
		// A task's last commit stays, since its fence would reset.
		cuts.Log = min(cuts.Log, last.Sequence, last.Recovery.Replay)
		if t.Stage == 0 {
			cuts.Input = min(cuts.Input, last.Position+1)
			continue
		}
		for i, needs := range last.Recovery.Needs {
			cuts.Frames[i] = min(cuts.Frames[i], needs)
		}
	}
	return cuts
}
