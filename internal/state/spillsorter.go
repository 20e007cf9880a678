package state

import "iter"

// SpillSorter orders entries by key, and those of one key as they came. Past a few blocks they count towards the
// memory budget, and spill. An error ends the Guard.
type SpillSorter struct {
	memory     *Memory
	blockBytes int
	recent     Entries
	sorter     Sorter
	// older is nil until recent has been full.
	older *Store
}

// NewSpillSorter returns an empty one.
func NewSpillSorter(memory *Memory, blockBytes int) SpillSorter {
	return SpillSorter{memory: memory, blockBytes: blockBytes}
}

// Empty reports whether it has no entries.
func (s *SpillSorter) Empty() bool { return s.older == nil && s.recent.Len() == 0 }

// Add takes a copy of an entry.
func (s *SpillSorter) Add(key, value []byte) {
	const mostBlocks = 32
	s.recent.Add(key, value)
	if s.recent.Bytes() > mostBlocks*s.blockBytes {
		s.flush()
	}
}

func (s *SpillSorter) flush() {
	if s.older == nil {
		s.older = NewStore(s.memory, s.blockBytes, Copy)
	}
	var blocks []Block
	out := NewWriter(s.blockBytes, func(b Block) { blocks = append(blocks, b) })
	s.sorter.Each(&s.recent, func(ref Ref) { out.Add(s.recent.At(ref)) })
	out.Flush()
	s.recent.Reset()
	AbortOn(s.older.Add(0, blocks))
}

// All ranges over the entries in order, and keeps them. Each is valid until the next.
func (s *SpillSorter) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if s.older == nil {
			going := true
			s.sorter.Each(&s.recent, func(ref Ref) { going = going && yield(s.recent.At(ref)) })
			return
		}
		s.flush()
		in := s.older.Peek()
		for ; in.Valid(); in.Next() {
			if !yield(in.Key(), in.Value()) {
				return
			}
		}
		AbortOn(in.Err())
	}
}

// Drain takes the entries out, in order.
func (s *SpillSorter) Drain() *Merge {
	s.flush()
	return s.older.Drain(nil)
}

// Clear frees the entries.
func (s *SpillSorter) Clear() {
	if s.older != nil {
		s.older.Close()
		s.older = nil
	}
	s.recent.Reset()
}
