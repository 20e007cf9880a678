package task

import (
	"fmt"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

func (l *Lane) readLive(m *Message) error {
	if l.admissions.lacks(m) {
		return &Fault{Cause: &LostInput{Where: wire.InputLoss, Cause: fmt.Sprintf(
			"the stream %s lacks records that it had acknowledged to the sender %s before message %d; "+
				"`riffle deploy --replace` with the same file goes on from what is left", l.job.InputStream(), m.Header.Sender, m.Sequence)}}
	}
	known := l.admissions.recordsKnown(m)
	if l.admissions.repeats(m) {
		if m.Header.Records > 0 {
			// A replay that is catching up with where it was cut off is not silent.
			l.clock.hear(m)
		}
		return nil
	}
	if known > 0 {
		// Earlier commits have dealt with its first records, which came in another message.
		l.partial = &wire.Partial{Sequence: m.Sequence, Stored: m.Stored, Batch: l.live, Records: int64(known), Reached: record.Earliest}
	}
	sender := l.clock.beginMessage(m)
	var late int64
	var urgent bool
	if m.Header.IsControl() && len(m.Data) == 0 {
		// A sender that is done waits to hear how its records fared.
		urgent = m.Header.Goodbye || sender != nil && sender.Overdue
	} else {
		l.clock.arrived = m.Stored
		l.clock.paceUntil(m.Stored)
		out := l.outbox(l.live)
		l.lateBefore = l.lateSoFar(out)
		if l.resumes(m) {
			l.lateBefore, l.clock.reached = l.lateBefore-l.partial.Late, max(l.clock.reached, l.partial.Reached)
		}
		if bad := l.readRecords(out, m); bad != nil {
			return Faultf("%s (on_error is fail)", bad)
		}
		late = l.lateSoFar(out) - l.lateBefore
		wasIdle := l.clock.hear(m)
		urgent = wasIdle || l.emitsAtOnce && !l.job.Updates()
		l.commitWithin(l.job.liveLinger())
	}
	if sender != nil {
		l.clock.endMessage(sender, m, late)
		l.clock.catchUp()
	} else if late > 0 && m.Header.Sender != "" {
		l.clock.Unreported = m.Sequence
	}
	switch waits := !l.job.Updates(); {
	case urgent || waits && l.job.Graph.ClosesWindow(l.last.Watermark, l.clock.watermark):
		l.commitWithin(0)
	case waits && l.job.Graph.Matters(l.last.Watermark, l.clock.watermark):
		l.commitWithin(sequenceLinger)
	}
	return nil
}

// liveLinger returns how long a lane may keep live records to itself.
func (j *Job) liveLinger() time.Duration {
	if j.Updates() {
		return min(j.Graph.Output.Update/4, liveLinger)
	}
	return liveLinger
}

// lateSoFar counts the lane's late records. out is that of live traffic.
func (l *Lane) lateSoFar(out *outbox) int64 { return l.last.Totals.Late + out.tally.Late }

// inherit takes this lane's share of the senders that the deployment before was waiting for.
// A lane that has committed has them in its commit.
func (l *Lane) inherit(head *wire.Checkpoint) {
	for _, s := range head.LiveSenders {
		if l.last.Number == 0 && s.Inlet%l.job.Lanes == l.task.Index && len(l.clock.Senders) < wire.MaxLiveSenders {
			l.clock.Senders = append(l.clock.Senders, s)
		}
	}
}
