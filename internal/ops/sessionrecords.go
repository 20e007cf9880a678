package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// SessionRecords keeps each key's records until their session has ended, and then passes them on with that as their
// window. It stands before a step that cannot merge the parts of a session. Its Sequence has no window.
//
// A key's state is the times of its last and its first record, and their count. Each has an entry with its values.
type SessionRecords struct {
	Sequence
	By []expr.Vector
	// Window is where the rows have their session and their output.
	Window KeyPrefix
}

// NewCombiner implements Reducer.
func (s *SessionRecords) NewCombiner() Combiner {
	return &runningCombiner{sequenceCombiner: s.newCombiner(len(s.Carried)), by: s.By}
}

type sessionKeeper struct {
	*keyedOperator
	window KeyPrefix
	head   []byte
}

// NewOperator implements Reducer.
func (s *SessionRecords) NewOperator(host Host) Operator {
	o := s.newOperator(host)
	o.step, o.timersEmit = &sessionKeeper{keyedOperator: o, window: s.Window}, true
	return o
}

func (s *sessionKeeper) read() (first, last record.Instant, count int64) {
	count, _ = state.CutCount(s.state[2*record.InstantBytes:])
	return record.ReadInstant(s.state[record.InstantBytes:]), record.ReadInstant(s.state), count
}

func (s *sessionKeeper) take(r *sequenced) {
	first, count := r.time, int64(0)
	var found bool
	if s.state, found = s.table.Get(s.state[:0], r.group); found {
		first, _, count = s.read()
	}
	s.next = binary.AppendUvarint(record.AppendInstant(record.AppendInstant(s.next[:0], r.time), first), uint64(count+1))
	s.table.Put(r.group, s.next, found)
	s.table.Put(s.entryKey(r.group, recordEntry, count), r.values, false)
	if !found {
		s.open(r, s.window.Scheme.Gap())
	}
}

func (s *sessionKeeper) fire(due record.Instant, group, _ []byte) {
	gap := s.window.Scheme.Gap()
	if !s.expires(due, group, gap) {
		return
	}
	first, last, count := s.read()
	s.head = append(windows.Window{Start: first, End: last + gap}.AppendKey(s.head[:0]), group...)
	for number := int64(0); number < count && s.going; number++ {
		key := s.entryKey(group, recordEntry, number)
		s.state, _ = s.table.Get(s.state[:0], key)
		s.table.Delete(key)
		s.carry(s.state)
		s.window.Restore(s.head, s.env.Slots)
		s.sendPrefixed(&sequenced{head: s.head})
	}
}
