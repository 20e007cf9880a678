package memlog

import (
	"fmt"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Message is one of any stream. It never changes once it is stored.
type Message struct {
	Sequence wire.Sequence
	Stored   record.Instant
	Subject  string
	Header   wire.Header
	// Data is records, or one block.
	Data []byte
	// Commit is set in the commit log, and Result in the stream of results.
	Commit *wire.Commit
	Result *wire.Result

	// missing is set in what stands for a gap.
	missing uint64
}

func (m *Message) storedCommit(latest bool) *driver.StoredCommit {
	return &driver.StoredCommit{Commit: m.Commit, Sequence: m.Sequence, Stored: m.Stored, Latest: latest}
}

// stream is an ordered log. All of its methods need the Log's lock.
type stream struct {
	name    string
	now     func() record.Instant
	created record.Instant
	// slots ends at last, has nil for each message that was deleted, and does not start with one.
	slots      []*Message
	holes      uint64
	last       wire.Sequence
	lastStored record.Instant
	scans      []*scan
}

// first is past last if the stream is empty.
func (s *stream) first() wire.Sequence { return s.last + 1 - wire.Sequence(len(s.slots)) }

func (s *stream) add(m *Message) wire.Sequence {
	s.last++
	s.lastStored = s.now()
	m.Sequence, m.Stored = s.last, s.lastStored
	s.slots = append(s.slots, m)
	for _, scan := range s.scans {
		scan.offer(m)
	}
	return s.last
}

func (s *stream) get(sequence wire.Sequence) *Message {
	if sequence < s.first() || sequence > s.last {
		return nil
	}
	return s.slots[sequence-s.first()]
}

func (s *stream) delete(sequence wire.Sequence) {
	if s.get(sequence) == nil {
		return
	}
	s.slots[sequence-s.first()] = nil
	s.holes++
	for len(s.slots) > 0 && s.slots[0] == nil {
		s.slots = s.slots[1:]
		s.holes--
	}
}

// purge deletes the messages below a sequence whose subjects match a filter.
func (s *stream) purge(filter string, below wire.Sequence) {
	for sequence := s.first(); sequence < min(below, s.last+1); sequence++ {
		if m := s.get(sequence); m != nil && matches(filter, m.Subject) {
			s.delete(sequence)
		}
	}
}

func (s *stream) extent() driver.Extent {
	e := driver.Extent{Last: s.last, Messages: uint64(len(s.slots)) - s.holes, Holes: s.holes, Now: s.now(), Retention: keepsAll{},
		Mark: wire.Mark{Sequence: s.last, Stored: s.lastStored, Created: s.created}}
	if s.last > 0 {
		e.First = s.first()
	}
	return e
}

func (s *stream) verify(mark wire.Mark) error {
	m := s.get(mark.Sequence)
	if s.last < mark.Sequence || m != nil && mark.Stored != 0 && m.Stored != mark.Stored {
		return fmt.Errorf("the stream %s %w as message %d", s.name, errDiverged, mark.Sequence)
	}
	return nil
}
