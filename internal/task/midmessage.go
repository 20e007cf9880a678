package task

import (
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// midMessage is what a lane needs to commit in the middle of a message whose rows outgrow its memory.
//
// Such a commit has the message's admission, so its number and its digest count once, and the clock
// as the last whole record left it. Its position is before the message, which is thus not trimmed.
// The lane's next owner reads the message again, and passes over what the commit covers.
type midMessage struct {
	commit func() error
	// partial is that of the last commit, until its message has been read to the end.
	partial *wire.Partial
	// lateBefore counts the lane's late records up to the live message at hand.
	lateBefore int64
	// halted is why the lane broke off in the middle of a message.
	halted error
}

// CommitWith lets Read commit in the middle of a message. It then calls commit, which must store a Step.
func (l *Lane) CommitWith(commit func() error) { l.commit = commit }

// MustSeal reports whether the lane is to read no more, since its deployment is being replaced.
// It first finishes a live message that it has begun, unless the job cannot finish. A batch's message need not be, as its
// batch fails. Nor need a table, which the next deployment reads whole before it publishes.
func (l *Lane) MustSeal() bool {
	return l.seal != nil || l.epoch == wire.LastEpoch || (l.job.Ending || l.job.Backfilling) && (l.partial == nil || !l.partial.Batch.Live() || l.job.Failure != "")
}

// giveUpMessage counts a message that has been begun as read, so that none of its rows comes twice.
func (l *Lane) giveUpMessage() {
	if l.partial != nil {
		l.moveTo(l.partial.Foreign, l.partial.Sequence)
		l.partial = nil
	}
}

func (l *Lane) resumes(m *Message) bool { return isAt(l.partial, m) }

func isAt(p *wire.Partial, m *Message) bool {
	return p != nil && p.Foreign == m.Foreign && p.Sequence == m.Sequence && p.Stored == m.Stored
}

func (l *Lane) resume(m *Message) error {
	if !l.partial.Batch.Live() {
		l.readAdmitted(l.admissions.find(l.partial.Batch, m.Stored), m)
		return nil
	}
	// Its number has been admitted, and would now make it a repeat.
	m.Header.Numbered = false
	return l.readMessage(m)
}

// covered returns how many records of m, and rows of the next, earlier commits have dealt with.
func (l *Lane) covered(m *Message) (records, rows int64) {
	if !l.resumes(m) {
		return 0, 0
	}
	return l.partial.Records, l.partial.Rows
}

// leaveMessage notes that the lane is past the message that it had begun, if that lies in the given stream.
func (l *Lane) leaveMessage(foreign bool) {
	if l.partial != nil && l.partial.Foreign == foreign {
		l.partial, l.full = nil, true
		l.commitWithin(0)
	}
}

// loseMessage is leaveMessage for a message that the stream no longer has. Whoever reads the
// stream sees that gap as any other, but its batch would look whole.
func (l *Lane) loseMessage(foreign bool) {
	if p := l.partial; p != nil && p.Foreign == foreign && !p.Batch.Live() {
		if a := l.admissions.find(p.Batch, p.Stored); !a.Ended {
			l.end(a, "one of its messages was lost when the job had read only some of it", p.Stored)
		}
	}
	l.leaveMessage(foreign)
}

// pause commits so many records of m, and rows of the next, if the lane holds too much to go on.
func (l *Lane) pause(out *outbox, m *Message, records, rows int64) error {
	limits := &l.job.Limits
	if l.commit == nil || l.heldBytes() < limits.CombineBytes+limits.slackBytes() {
		return nil
	}
	first := !isAt(l.last.Partial, m)
	l.partial = &wire.Partial{Sequence: m.Sequence, Stored: m.Stored, Foreign: m.Foreign, Batch: out.batch, Records: records, Rows: rows}
	if out.batch.Live() {
		l.partial.Late, l.partial.Reached = l.lateSoFar(out)-l.lateBefore, l.clock.reached
		l.clock.Idle = l.clock.Idle && !l.clock.Fed
	}
	if first && out.batch.Live() && l.job.Graph.OnError == plan.Fail {
		if err := l.dryRun(m); err != nil {
			return err
		}
	}
	return l.commit()
}

// dryRun reads the rest of m with no effect. A job that stops at a message must have committed
// none of it, since the job that replaces it reads it from its start.
func (l *Lane) dryRun(m *Message) error {
	twin := NewLane(l.job, l.progress())
	// What the clock knows of the message at hand is in no commit.
	twin.clock = l.clock
	twin.clock.unshare()
	twin.CommitWith(func() error {
		twin.Step()
		return nil
	})
	if bad := twin.readRecords(twin.outbox(l.live), m); bad != nil {
		return Faultf("%s (on_error is fail)", bad)
	}
	return twin.halted
}

func (l *Lane) heldBytes() (total int) {
	for _, out := range l.outboxes {
		total += out.bytes()
	}
	return total
}
