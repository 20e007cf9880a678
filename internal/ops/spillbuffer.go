package ops

import (
	"cmp"
	"iter"

	"github.com/riffle/riffle/internal/state"
)

// spillBuffer keeps the strings that a merger must read more than once. All but a block of them count
// towards the memory budget, and spill past it. After an error it yields nothing more.
type spillBuffer struct {
	// older come before recent.
	older      *state.Run
	recent     state.Strings
	memory     *state.Memory
	blockBytes int
	err        error
}

func newSpillBuffer(memory *state.Memory, blockBytes int) *spillBuffer {
	return &spillBuffer{older: state.NewRun(memory), memory: memory, blockBytes: blockBytes}
}

// add keeps a copy of b.
func (s *spillBuffer) add(b []byte) {
	if s.recent.Len() > 0 && s.recent.Bytes()+len(b) > s.blockBytes {
		s.err = cmp.Or(s.err, s.older.Write(s.blockBytes, func(out *state.Writer) {
			for i := range s.recent.Len() {
				out.Add(nil, s.recent.At(i))
			}
		}))
		s.recent.Truncate(0)
	}
	s.recent.Add(b)
}

// all ranges over the strings in the order in which they were added. Each is valid until the next.
func (s *spillBuffer) all() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if s.err == nil && s.older.Bytes() > 0 {
			in := state.NewMerge([]*state.Run{s.older.View(nil)}, nil)
			for ; in.Valid(); in.Next() {
				if !yield(in.Value()) {
					return
				}
			}
			s.err = cmp.Or(s.err, in.Err())
		}
		for i := 0; s.err == nil && i < s.recent.Len(); i++ {
			if !yield(s.recent.At(i)) {
				return
			}
		}
	}
}

func (s *spillBuffer) clear() {
	s.older.Close()
	s.recent.Truncate(0)
}
