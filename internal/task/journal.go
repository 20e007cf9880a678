package task

import (
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// commitBytes is what a commit counts for besides its sends: about its size, and its cost in a replay.
const commitBytes = 2 << 10

// Journal keeps one task's chain of commits: their numbers and floors, the quota, and when a
// checkpoint is due.
type Journal struct {
	job *Job
	// Last is the task's last commit. Its Sequence is the fence for the next.
	Last Entry
	// unread are the sends whose readers have not been seen to commit them.
	unread []unread
	// least is how much the job stores between two checkpoints of a task with no state.
	least int64
	// received is how much a reader has been sent since its last checkpoint, and weighed how much
	// the job had stored since then at the last CheckpointBudget.
	received, weighed int64
	// weighedFrames is how many frames a checkpoint would have let go at the last RenewalBudget.
	weighedFrames int64
}

type unread struct {
	sequence wire.Sequence
	reader   wire.Task
	bytes    int64
}

// NewJournal goes on from a task's last commit, or from its origin.
func NewJournal(job *Job, last Entry) *Journal {
	// A round of checkpoints must not itself call for the next.
	return &Journal{job: job, Last: last, least: job.Limits.CheckpointBytes + 4*commitBytes*int64(len(job.Tasks()))}
}

// EmptyStep returns a commit that leaves a task where its last one did.
func EmptyStep(last *wire.Commit) *wire.Commit {
	c := *last
	c.Sends, c.Ended, c.Splits, c.Totals, c.Live = nil, nil, nil, wire.Totals{}, nil
	if last.Lane != nil {
		lane := *last.Lane
		lane.Batches, c.Lane = nil, &lane
	}
	return &c
}

// Blocked reports whether the task must wait for its readers before it sends more.
func (j *Journal) Blocked(commits *LastCommits) bool {
	var bytes int64
	j.unread = slices.DeleteFunc(j.unread, func(u unread) bool { return commits.Last(u.reader).Position >= u.sequence })
	for _, u := range j.unread {
		bytes += u.bytes
	}
	return bytes > j.job.Limits.QuotaBytes
}

// Pack puts small sends into the commit, and says which stream the others go to.
// The caller stores the blocks of those as frames, and fills in Frames.
func (j *Journal) Pack(e *Entry) {
	room := int64(j.job.Limits.InlineBytes)
	for i := range e.Sends {
		s := &e.Sends[i]
		s.Stream = j.job.FrameStreamOf(j.job.Reader(e.Task, s))
		if s.Bytes <= room {
			room -= s.Bytes
			for _, block := range e.Blocks[i] {
				s.Inline = append(s.Inline, block)
			}
		}
	}
}

// Complete fills in a commit whose frames are stored. Its floor is past frames that exist already,
// so whoever has read the commit can only store later ones.
func (j *Journal) Complete(e *Entry, commits *LastCommits) {
	e.Number, e.StoredBytes, e.Floor = j.Last.Number+1, j.Last.StoredBytes+commitBytes, slices.Clone(commits.floor)
	e.Totals.Add(j.Last.Totals)
	now := commits.readUntil
	if e.Lane != nil {
		now = e.Lane.ReadUntil
	} else if e.Live != nil && len(e.Live.Late.Needs) > 0 {
		e.Live.Late.Last = now
	}
	e.Live = j.Last.Live.Then(e.Live, now)
	if e.Recovery.Checkpoint.Frames == 0 {
		e.Recovery = j.Last.Recovery
	}
	for i, floor := range j.Last.Floor {
		e.Floor[i] = max(e.Floor[i], floor)
	}
	for _, s := range e.Sends {
		e.StoredBytes += s.Bytes
		for _, frame := range s.Frames {
			e.Floor[s.Stream] = max(e.Floor[s.Stream], frame+1)
		}
	}
}

// Committed notes that a complete entry is in the log, at its Sequence.
func (j *Journal) Committed(e *Entry) {
	j.Last = Entry{Sequence: e.Sequence, Commit: e.Commit}
	for i := range e.Sends {
		j.unread = append(j.unread, unread{e.Sequence, j.job.Reader(e.Task, &e.Sends[i]), e.Sends[i].Bytes})
	}
}

// HoldsFloor reports whether the task keeps frames from being trimmed, by having been quiet.
func (j *Journal) HoldsFloor(commits *LastCommits) bool { return anyBelow(j.Last.Floor, commits.floor) }

func anyBelow(a, b []wire.Sequence) bool {
	for i := range a {
		if a[i] < b[i] {
			return true
		}
	}
	return false
}

// WantsCheckpoint reports whether the job has stored so much since the task's last checkpoint
// that one of the given size pays. So all of a stage's checkpoints cost at most half of that.
// One also pays if it replaces one that is much larger. Here and in CheckpointFrees, a size has only a little of the tables' changes.
func (j *Journal) WantsCheckpoint(commits *LastCommits, stateBytes int64) bool {
	limits := &j.job.Limits
	if limits.CheckpointBytes == 0 {
		return false
	}
	if j.Last.Recovery.StateBytes > limits.CheckpointBytes+2*stateBytes {
		return true
	}
	return commits.storedBytes-j.Last.Recovery.JobBytes >= j.least+2*stateBytes*int64(j.job.Width(j.Last.Task.Stage))
}

// HoldsStaleRuns reports whether the last checkpoint names far more runs than the task's tables now have, as after a marker.
func (j *Journal) HoldsStaleRuns(held wire.Held) bool {
	return j.Last.Recovery.TableBytes > j.job.Limits.CheckpointBytes+2*held.Bytes
}

// Received notes a send that a reader has taken.
func (j *Journal) Received(s *wire.Send) { j.received += s.Bytes }

// CheckpointBudget returns the size up to which a reader's checkpoint pays, or 0 if it is not time to find out.
//
// WantsCheckpoint goes by the size of the state, which counts a key once for each run that has it,
// and may put a checkpoint off until the frames have filled their room. Finding the true size takes
// a merge. That is worth it before a job with little room runs out of it, and when the reader is
// quiet, as it is once its senders are refused.
//
// State that is no smaller than its frames stays in those, where an abort can count and delete it.
func (j *Journal) CheckpointBudget(commits *LastCommits, quiet bool) int64 {
	stored := commits.storedBytes - j.Last.Recovery.JobBytes
	short := j.hasLittleRoom() && stored >= j.job.InputLimit()/2
	if j.job.Limits.CheckpointBytes == 0 || !quiet && !short || stored < max(j.least, j.weighed+j.weighed/4) {
		return 0
	}
	j.weighed = stored
	return max((stored-j.least)/int64(j.job.Width(j.Last.Task.Stage)), j.received) / 2
}

// hasLittleRoom goes by the input, which is an eighth of the job's room, or half of what its frames may take.
func (j *Journal) hasLittleRoom() bool {
	return j.job.InputLimit() < wire.DefaultInputBytes || j.job.StreamBytes > 0
}

// RenewalBudget is CheckpointBudget for a quiet reader whose last checkpoint, of savedBytes, holds on to many
// frames, as when it was taken while a sender lagged. The next pays if it is not much larger.
func (j *Journal) RenewalBudget(needs []wire.Sequence, savedBytes int64) int64 {
	var frames int64
	for i, last := range j.Last.Recovery.Needs {
		frames += int64(max(needs[i], last) - last)
	}
	input := j.job.InputLimit()
	if j.job.Limits.CheckpointBytes == 0 || !j.hasLittleRoom() || frames <= j.weighedFrames+j.weighedFrames/4 || frames*int64(j.job.Limits.BlockBytes) < input/4 {
		return 0
	}
	j.weighedFrames = frames
	// The head of a checkpoint may grow by itself.
	return min(savedBytes+j.received/2+commitBytes, input)
}

// CheckpointFrees reports whether a reader's checkpoint is small, and lets go what no other would: frames,
// or much of the log, if the last was taken far behind. needs is what the task would need after it.
func (j *Journal) CheckpointFrees(position wire.Sequence, needs []wire.Sequence, stateBytes int64) bool {
	last := &j.Last.Recovery
	return j.job.Limits.CheckpointBytes > 0 && stateBytes <= j.job.Limits.CheckpointBytes &&
		(anyBelow(last.Needs, needs) || position > last.Replay+wire.Sequence(j.least/commitBytes))
}

// Checkpointed makes e name a checkpoint of its task as e leaves it. needs is nil for a lane.
func (j *Journal) Checkpointed(e *Entry, checkpoint wire.Blob, stateBytes, tableBytes int64, needs []wire.Sequence, commits *LastCommits) {
	e.Recovery = wire.Recovery{Checkpoint: checkpoint, Replay: e.Position + 1, Needs: needs, JobBytes: commits.storedBytes, StateBytes: stateBytes,
		TableBytes: tableBytes}
	j.received, j.weighed, j.weighedFrames = 0, 0, 0
	if e.Task.Stage == 0 {
		e.Recovery.Replay, e.Recovery.Needs = max(commits.Sequence, j.Last.Sequence)+1, j.Last.Recovery.Needs
	}
}
