package ops

import (
	"iter"

	"github.com/riffle/riffle/internal/state"
)

// spillSorter sorts entries. Past a few blocks they count towards the memory budget, and spill. An error ends the Guard.
type spillSorter struct {
	host   Host
	recent SortBuffer
	// older is nil until recent has been full.
	older *state.Store
}

func (s *spillSorter) empty() bool { return s.older == nil && s.recent.Entries.Len() == 0 }

func (s *spillSorter) add(key, value []byte) {
	const mostBlocks = 32
	s.recent.Entries.Add(key, value)
	if s.recent.Entries.Bytes() > mostBlocks*s.host.BlockBytes {
		s.flush()
	}
}

func (s *spillSorter) flush() {
	if s.older == nil {
		s.older = state.NewStore(s.host.Memory, s.host.BlockBytes, state.Copy)
	}
	route := NewRouter(1, s.host.BlockBytes)
	s.recent.Group = NoGroup
	s.recent.Flush(route)
	state.AbortOn(s.older.Add(fromItself, route.Runs()[0]))
}

// all ranges over the entries in order, and keeps them. Each is valid until the next.
func (s *spillSorter) all() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if s.older == nil {
			going, entries := true, &s.recent.Entries
			s.recent.sorter.Each(entries, func(ref state.Ref) { going = going && yield(entries.At(ref)) })
			return
		}
		s.flush()
		in := s.older.Peek()
		for ; in.Valid(); in.Next() {
			if !yield(in.Key(), in.Value()) {
				return
			}
		}
		state.AbortOn(in.Err())
	}
}

func (s *spillSorter) clear() {
	if s.older != nil {
		s.older.Close()
		s.older = nil
	}
	s.recent.Entries.Reset()
}
