package task

import (
	"slices"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Drop takes an aborted batch's rows and rejects out of an entry that is yet to be committed. It
// puts the failure in their place, so that readers that know of no abort fail the batch too.
func (j *Job) Drop(e *Entry, a wire.Abort) {
	end := slices.IndexFunc(e.Ended, func(end wire.End) bool { return end.Batch == a.Batch })
	if end < 0 && !slices.ContainsFunc(e.Sends, func(s wire.Send) bool { return s.Batch == a.Batch }) {
		return
	}
	if end >= 0 {
		e.Ended[end].Failed = true
	}
	sends, blocks := e.Sends, e.Blocks
	e.Sends, e.Blocks = nil, nil
	for i, s := range sends {
		if s.Batch != a.Batch || s.Cargo == wire.Counts {
			e.Sends, e.Blocks = append(e.Sends, s), append(e.Blocks, blocks[i])
		}
	}
	failure := newTally(j.Graph)
	failure.fail(a.Cause)
	e.Add(wire.Send{Cargo: wire.Counts, Batch: a.Batch}, []state.Block{wire.EncodeIn(j.Format, failure.stored())})
}

// Renumber makes the publisher go on after a summary that stands for all of an aborted batch's
// messages. Call it while that batch's last message is being published.
func (p *Publisher) Renumber(summary wire.Sequence) { p.published = summary }

// Knows reports whether the lane has read of a batch whose ID is still taken.
func (l *Lane) Knows(batch wire.BatchID) bool {
	admission := l.admissions.all[batch]
	return admission != nil && !expired(admission, l.readUntil)
}
