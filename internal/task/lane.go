package task

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/formats"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// How long a lane may keep progress to itself.
const (
	liveLinger  = 200 * time.Millisecond
	batchLinger = 2 * time.Second
	// sequenceLinger is for records that a watermark has passed. Any record may move that, and all partitions then commit.
	sequenceLinger = 50 * time.Millisecond
	// heartbeat is how often a quiet lane commits, which shows that a silent batch really is silent.
	heartbeat = 10 * time.Minute
)

// Bounds on what one commit carries, which keep it within a message.
const (
	maxBatchesPerCommit = 8
	maxChangesPerCommit = 1000
)

// Message is one message of a lane.
type Message struct {
	Sequence wire.Sequence
	// Stored is when the server stored it.
	Stored  record.Instant
	Subject string
	Header  wire.Header
	// Invalid is what is wrong with its headers, if anything.
	Invalid error
	Marker  bool
	// Foreign is set for a message from a user's stream.
	Foreign bool
	Data    []byte
	// Chunk, if it is set, stands in for Data.
	Chunk *format.Chunk
}

// Lane is a map task.
type Lane struct {
	job  *Job
	task wire.Task

	position, source wire.Sequence
	readUntil        record.Instant
	epoch            wire.Epoch
	// live is the epoch as a batch.
	live       wire.BatchID
	clock      eventClock
	admissions admissions
	decoders   []*format.Decoder
	place      []byte
	// unpacked holds the chunk at hand, if that was packed.
	unpacked []byte
	// emitsAtOnce is the graph's.
	emitsAtOnce bool
	table       tableLane
	// seal is nil until the lane has read its last.
	seal *wire.Seal
	// records counts those read so far.
	records int64
	midMessage

	// last is the last commit, and the rest is what has happened since.
	last *wire.Commit
	// outboxes are those of a few batches, as Full sees to.
	outboxes   []*outbox
	ended      []wire.End
	inputBytes int64
	// full is set once something has ended.
	full bool
	// linger is how long that may wait. It is negative if it may wait for good.
	linger time.Duration
}

// NewLane returns a lane as its last commit left it, but for what Load and Replay restore.
func NewLane(job *Job, last *wire.Commit) *Lane {
	l := &Lane{job: job, task: last.Task, position: last.Position, source: last.Lane.Source, readUntil: last.Lane.ReadUntil,
		epoch: last.Epoch, live: job.liveBatch(last.Epoch), table: newTableLane(last.Lane.Table), clock: newEventClock(job, last), admissions: newAdmissions(job, last.Task.Index),
		midMessage: midMessage{partial: last.Partial}, last: last, seal: last.Seal, linger: -1, place: state.Scratch(), emitsAtOnce: job.Graph.EmitsAtOnce()}
	for _, in := range job.Graph.Inputs {
		l.decoders = append(l.decoders, formats.NewDecoder(&in.Options))
	}
	return l
}

// Position returns the last message read, in the job's input and in the user's stream.
func (l *Lane) Position() (input, source wire.Sequence) { return l.position, l.source }

// Records returns how many records the lane has read since it was made.
func (l *Lane) Records() int64 { return l.records }

// Read takes the lane's next message. After an error the lane is of no more use.
func (l *Lane) Read(m *Message) error {
	l.readUntil = max(l.readUntil, m.Stored)
	l.inputBytes += int64(len(m.Data))
	var err error
	if l.resumes(m) {
		err = l.resume(m)
	} else {
		l.loseMessage(m.Foreign)
		err = l.admit(m)
	}
	l.leaveMessage(m.Foreign)
	l.moveTo(m.Foreign, m.Sequence)
	return cmp.Or(l.halted, err)
}

func (l *Lane) moveTo(foreign bool, sequence wire.Sequence) {
	if foreign {
		l.source = sequence
	} else {
		l.position = sequence
	}
}

func (l *Lane) admit(m *Message) error {
	own := l.task.Index < l.job.Lanes
	switch {
	case m.Marker && m.Invalid != nil:
		if l.task.Index == 0 {
			l.stray(m, m.Invalid)
		}
	case m.Marker && m.Header.Batch == "" && l.admissions.repeats(m):
	case m.Marker && m.Header.Batch == "":
		l.epoch++
		l.live = l.job.liveBatch(l.epoch)
		if !l.job.Updates() {
			l.clock.restart(l.epoch)
		}
		l.full = true
		l.commitWithin(0)
	case m.Marker:
		if own {
			l.mark(m)
		}
	case m.Header.Batch != "" && own:
		l.readBatch(m)
	default:
		return l.readMessage(m)
	}
	return nil
}

func (l *Lane) commitWithin(linger time.Duration) {
	if l.linger < 0 || linger < l.linger {
		l.linger = linger
	}
}

func (l *Lane) outbox(batch wire.BatchID) *outbox {
	for _, out := range l.outboxes {
		if out.batch == batch {
			return out
		}
	}
	out := newOutbox(l.job, l.task, batch)
	out.live.clock = &l.clock
	l.outboxes = append(l.outboxes, out)
	return out
}

// stray rejects a message that belongs nowhere. It lies among the live rejects, and stops nothing.
func (l *Lane) stray(m *Message, cause error) {
	l.rejectMessage(l.outbox(l.live), m, cause)
	l.commitWithin(liveLinger)
}

func (l *Lane) readBatch(m *Message) {
	h, lanes := &m.Header, uint64(l.job.Lanes)
	a, number := l.admissions.find(h.Batch, m.Stored), max(h.Part.Number, 1)
	onLane := h.Seq%lanes == uint64(l.task.Index)
	if !a.Ended {
		if failure := l.admissions.check(a, h.Part.Of); failure != "" {
			l.end(a, failure, m.Stored)
		}
	}
	switch {
	// A sender that numbers its messages still has them, so those of a failed batch need not be kept.
	case h.Numbered && onLane && (a.Failure != "" || hasSeen(a, number, h.Seq/lanes)), h.Numbered && repeatsInherited(a, number, h.Seq):
		return
	case a.Ended:
		l.stray(m, fmt.Errorf("the batch %s has ended", h.Batch))
		return
	}
	part := l.admissions.touch(a, number, m.Stored)
	if l.job.Limits.InputBytes > 0 {
		l.commitWithin(batchLinger)
	}
	if h.Numbered && !onLane {
		m.Invalid = fmt.Errorf("%s %d belongs on lane %d, and came on lane %d", wire.SeqHeader, h.Seq, h.Seq%lanes, l.task.Index)
	} else if h.Numbered && !see(part, h.Seq/lanes) {
		l.end(a, "its numbered messages have more than 1,000 gaps on one lane", m.Stored)
		return
	}
	if h.Chunk && m.Invalid == nil {
		if chunk := l.unwrap(m); chunk != nil {
			part.Balance += wire.Digest(h, chunk)
		}
	}
	l.readAdmitted(a, m)
}

func (l *Lane) readAdmitted(a *wire.Admission, m *Message) {
	if bad := l.readRecords(l.outbox(a.Batch), m); bad != nil {
		l.end(a, failedRecord, m.Stored)
	} else if l.admissions.complete(a) {
		l.end(a, "", m.Stored)
	}
}

func (l *Lane) mark(m *Message) {
	h := &m.Header
	a := l.admissions.find(h.Batch, m.Stored)
	if settled(a) {
		return
	}
	var failure string
	if !a.Ended {
		failure = cmp.Or(h.Abort, l.admissions.check(a, max(h.Part.Of, 1)))
	}
	l.admissions.mark(a, h, m.Stored)
	l.commitWithin(batchLinger)
	switch {
	case a.Ended:
		l.settle(a)
	case failure != "" || l.admissions.complete(a):
		l.end(a, failure, m.Stored)
	}
}

func (l *Lane) end(a *wire.Admission, failure string, stored record.Instant) {
	l.admissions.end(a, failure, stored)
	out := l.outbox(a.Batch)
	out.tally.fail(failure)
	for _, part := range a.Parts {
		if part.Signed {
			out.tally.balance += part.Balance
		}
	}
	if failure != "" {
		clear(out.chains)
	}
	l.settle(a)
}

// settle tells readers of a batch's end, once its markers have come. One that fails sooner stays
// open for them, so that the publisher aborts it, and every lane learns when its ID is free.
func (l *Lane) settle(a *wire.Admission) {
	l.full = true
	if settled(a) {
		l.ended = append(l.ended, wire.End{Batch: a.Batch, Failed: a.Failure != ""})
	}
	l.commitWithin(0)
}

// ExpireBatches fails the batches that still lack messages when their IDs are free again. Call it with the
// time of a batch's message before Read. For as long as it says so, commit and call it again.
func (l *Lane) ExpireBatches(now record.Instant) bool {
	l.readUntil = max(l.readUntil, now)
	overdue := l.admissions.overdue(now)
	for _, a := range overdue[:min(len(overdue), maxBatchesPerCommit)] {
		l.end(a, "some of its numbered messages had not come when `keep` had passed since its marker", a.Expires)
	}
	return len(l.ended) > 0
}

// Drained tells the lane that the job's input, and the user's stream if it reads one, held nothing
// more for it up to the given sequences at the server's time now.
func (l *Lane) Drained(input, source wire.Sequence, now record.Instant) {
	l.position, l.source = max(l.position, input), max(l.source, source)
	if p := l.partial; p != nil && (p.Foreign && source >= p.Sequence || !p.Foreign && input >= p.Sequence) {
		l.loseMessage(p.Foreign)
	}
	l.ExpireBatches(now)
	if l.position > l.last.Position || l.source > l.last.Lane.Source {
		l.commitWithin(batchLinger)
	}
	if l.readUntil > l.last.Lane.ReadUntil+record.Instant(heartbeat) {
		l.commitWithin(0)
	}
}

// AdvanceIdle lets the watermark of a lane that Drained has just been called on go on without records.
// silence is how long it has been connected and has heard nothing. The commits must be from before
// the server was asked: a later one may be ahead of records that the lane has got since.
func (l *Lane) AdvanceIdle(silence time.Duration, commits *LastCommits) {
	if l.job.Graph.NeedsWatermark() && l.clock.advanceIdle(l.epoch, l.readUntil, silence, commits) {
		l.commitWithin(0)
	}
}

// Behind reports whether the lane is idle, and other lanes have closed a window that it holds open.
func (l *Lane) Behind(commits *LastCommits) bool {
	target, led := l.clock.leader(l.epoch, commits)
	return led && (l.clock.Idle || !l.clock.Fed) && l.job.Graph.Matters(l.clock.watermark, target)
}

// Full reports whether the lane must commit before it reads on.
func (l *Lane) Full() bool {
	var bytes int
	for _, out := range l.outboxes {
		bytes += out.bytes()
		if out.tally.tooManyOutputs() {
			return true
		}
	}
	limits := &l.job.Limits
	return l.full || bytes >= limits.CombineBytes || limits.InputBytes > 0 && l.inputBytes >= limits.InputBytes ||
		len(l.outboxes) > maxBatchesPerCommit || l.admissions.changes > maxChangesPerCommit
}

// Linger returns how long the lane may put off its next commit, if it has reason for one.
func (l *Lane) Linger() (time.Duration, bool) {
	// No update can begin after a commit in the middle of another job's, so the lane makes one only when it must.
	return l.linger, l.linger >= 0 && !l.table.MidUpdate
}

// progress returns a commit that says only how far the lane has come.
func (l *Lane) progress() *wire.Commit {
	// The lane's own clock keeps its lists, since the message at hand may point into them.
	clock := l.clock
	clock.unshare()
	return &wire.Commit{Task: l.task, Position: l.position, Partial: l.partial, Epoch: l.epoch, Watermark: l.clock.watermark, Ahead: l.clock.ahead,
		Seal: l.seal, Splits: l.clock.splits(l.epoch),
		Lane: &wire.Lane{Source: l.source, Clock: clock.save(), Later: clock.later, ReadUntil: l.readUntil, Table: l.table.saved(), Unsettled: l.isUnsettled()}}
}

func (l *Lane) isUnsettled() bool {
	return l.job.Updates() && l.seal == nil && (l.table.IsMidway() || l.partial != nil && l.partial.Batch.Live())
}

// Step returns all that has happened since the last, to be committed.
func (l *Lane) Step() *Entry {
	if l.seal != nil {
		l.giveUpMessage()
	}
	e := &Entry{Commit: l.progress()}
	e.Ended, e.Lane.Batches = l.ended, l.admissions.flush()
	slices.SortFunc(l.outboxes, func(a, b *outbox) int { return cmp.Compare(a.batch, b.batch) })
	var kept []*outbox
	for _, out := range l.outboxes {
		inUse := out.flush(e)
		// Only a few that are in steady use keep their tables.
		steady := inUse && len(kept) < maxBatchesPerCommit/2
		ended := slices.ContainsFunc(l.ended, func(end wire.End) bool { return end.Batch == out.batch })
		if !ended && (steady || l.partial != nil && l.partial.Batch == out.batch) {
			kept = append(kept, out)
		}
	}
	l.outboxes = kept
	l.last, l.ended, l.inputBytes, l.full, l.linger = e.Commit, nil, 0, false, -1
	return e
}

// Bytes returns about how large a checkpoint would be.
func (l *Lane) Bytes() int64 { return 128 * int64(len(l.admissions.all)) }

// Save writes a checkpoint. Call it only just after Step.
func (l *Lane) Save(number uint64, write func([]byte) error) error {
	return write(wire.EncodeIn(l.job.Format, &wire.Checkpoint{Number: number, Admissions: l.admissions.save(l.readUntil)}))
}

// Load restores a checkpoint, and returns the number of the commit that named it.
func (l *Lane) Load(blocks Blocks) (uint64, error) {
	head, err := loadHead(blocks)
	if err != nil {
		return 0, err
	}
	l.admissions.restore(head.Admissions)
	l.inherit(head)
	return head.Number, nil
}

// Replay restores one of the lane's own commits since its checkpoint.
func (l *Lane) Replay(c *wire.Commit) { l.admissions.restore(c.Lane.Batches) }
