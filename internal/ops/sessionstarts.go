package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// If an Aggregate HoldsStarts, its table counts the open sessions that began in each pane, and has the first such pane in its OpenSince.

func (s *openSessions) startKey(pane record.Instant) []byte {
	s.key = record.AppendInstant(append(s.key[:0], notesKey...), pane)
	return s.key
}

// countStart is called once the table's Keys have changed by 1 or -1 for a session.
func (s *openSessions) countStart(first record.Instant, by int64) {
	if !s.aggregate.HoldsStarts {
		return
	}
	scheme, counts := s.aggregate.Prefix.Scheme, &s.table.Counts
	pane, count := scheme.Pane(first), by
	var found bool
	if s.buffer, found = s.table.Get(s.buffer[:0], s.startKey(pane.Start)); found {
		before, _ := state.CutCount(s.buffer)
		count += before
	}
	if count > 0 {
		s.buffer = binary.AppendUvarint(s.buffer[:0], uint64(count))
		s.table.Put(s.key, s.buffer, found)
		if counts.Keys == count {
			counts.OpenSince = pane.Start
		}
		return
	}
	s.table.Delete(s.key)
	if pane.Start != counts.OpenSince || counts.Keys == 0 {
		return
	}
	// The others began before this one ended, so there are no more panes to try than it had records.
	for found = false; !found; {
		pane = scheme.Pane(pane.End)
		s.buffer, found = s.table.Get(s.buffer[:0], s.startKey(pane.Start))
	}
	counts.OpenSince = pane.Start
}
