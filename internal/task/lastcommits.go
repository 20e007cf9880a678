package task

import (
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
	// readUntil is the latest of the lanes', and so about the server's time.
	readUntil record.Instant
}

// NewLastCommits returns those of a job in which nothing has happened.
func NewLastCommits(job *Job) *LastCommits {
	l := &LastCommits{job: job, last: map[wire.Task]Entry{}, floor: make([]wire.Sequence, job.FrameStreams)}
	for _, t := range job.Tasks() {
		l.last[t] = Entry{Commit: job.Origin(t)}
	}
	return l
}

// Note takes an entry of the log. Those older than the task's last are ignored.
func (l *LastCommits) Note(sequence wire.Sequence, c *wire.Commit) {
	last := l.last[c.Task]
	if sequence <= last.Sequence {
		return
	}
	l.storedBytes += c.StoredBytes - last.StoredBytes
	l.last[c.Task], l.Sequence = Entry{Sequence: sequence, Commit: c}, max(l.Sequence, sequence)
	if c.Lane != nil {
		l.readUntil = max(l.readUntil, c.Lane.ReadUntil)
	}
	for i, floor := range c.Floor {
		l.floor[i] = max(l.floor[i], floor)
	}
}

// Clone returns a copy that does not change with l.
func (l *LastCommits) Clone() *LastCommits {
	clone := *l
	clone.last, clone.floor = maps.Clone(l.last), slices.Clone(l.floor)
	return &clone
}

// Last returns a task's last commit, or its origin.
func (l *LastCommits) Last(t wire.Task) *wire.Commit { return l.last[t].Commit }

// ahead returns the latest time that some task has given a row of an epoch, or record.Earliest.
func (l *LastCommits) ahead(epoch wire.Epoch) record.Instant {
	latest := record.Earliest
	for _, last := range l.last {
		if last.Ahead != 0 && last.Epoch == epoch {
			latest = max(latest, last.Ahead)
		}
	}
	return latest
}

// Floor returns for each stream of frames a sequence that is past all that commits have named.
func (l *LastCommits) Floor() []wire.Sequence { return slices.Clone(l.floor) }

// Released grows whenever a task lets go of frames below a Floor, as all must in turn before any are trimmed.
func (l *LastCommits) Released(below []wire.Sequence) (sum wire.Sequence) {
	for _, last := range l.last {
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
func (l *LastCommits) Cuts() Cuts {
	const highest = ^wire.Sequence(0)
	cuts := Cuts{Input: highest, Log: highest, Frames: slices.Repeat([]wire.Sequence{highest}, len(l.floor))}
	for t, last := range l.last {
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
