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
		r := s.reader()
		for b, found := r.next(); found; b, found = r.next() {
			if !yield(b) {
				return
			}
		}
	}
}

// spillReader reads the strings of a spillBuffer one by one.
type spillReader struct {
	*spillBuffer
	// in has those that are older, and is nil once they are read. read counts the others.
	in    *state.Merge
	begun bool
	read  int
}

func (s *spillBuffer) reader() spillReader {
	r := spillReader{spillBuffer: s}
	if s.err == nil && s.older.Bytes() > 0 {
		r.in = state.NewMerge([]*state.Run{s.older.View(nil)}, nil)
	}
	return r
}

func (r *spillReader) next() (_ []byte, found bool) {
	if r.in != nil {
		if r.begun {
			r.in.Next()
		}
		r.begun = true
		if r.in.Valid() {
			return r.in.Value(), true
		}
		r.err, r.in = cmp.Or(r.err, r.in.Err()), nil
	}
	if r.err != nil || r.read == r.recent.Len() {
		return nil, false
	}
	r.read++
	return r.recent.At(r.read - 1), true
}

func (s *spillBuffer) clear() {
	s.older.Close()
	s.recent.Truncate(0)
}
