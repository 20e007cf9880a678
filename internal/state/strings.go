// Package state holds keyed data: tables in memory, and sorted runs that may spill.
//
// Keys and values are bytes, and keys order as bytes do. Partials, checkpoints and spilled runs
// are all runs, in one encoding. What a merge yields depends on the entries that were added and
// their order, never on block sizes or on what was spilled. The only I/O is through Spill.
package state

import (
	"unsafe"

	"github.com/riffle/riffle/internal/simd"
)

// Strings is a list of byte strings in one buffer, which the collector need not scan.
// The zero Strings is empty.
type Strings struct {
	data []byte
	ends []int
	// hashes is where a Table puts theirs, while it looks for them.
	hashes []uint32
}

// Add appends a copy of b.
func (s *Strings) Add(b []byte) { s.End(append(s.data, b...)) }

// Begin returns a buffer to append one string to, for End to take back.
func (s *Strings) Begin() []byte { return s.data }

// End adds what was appended to the buffer from Begin.
func (s *Strings) End(buffer []byte) {
	if len(s.ends) == cap(s.ends) {
		s.grow(&buffer)
	}
	s.data, s.ends = buffer, append(s.ends, len(buffer))
}

// EndAll is End for several strings, each of which ends at one of ends.
func (s *Strings) EndAll(buffer []byte, ends []int) { s.data, s.ends = buffer, append(s.ends, ends...) }

func (s *Strings) grow(buffer *[]byte) {
	*buffer, s.ends = Reserve(*buffer, lineBytes), Reserve(s.ends, 1)
}

// At returns string i, which stays valid until Truncate drops it.
func (s *Strings) At(i int) []byte { return s.data[s.start(i):s.ends[i]] }

// Prefetch is for a caller that is about to read the first of some strings, and will go on with the others.
func (s *Strings) Prefetch(indexes []uint32) {
	if len(indexes) > 2*prefetchAhead {
		simd.Prefetch((*byte)(unsafe.Pointer(&s.ends[indexes[2*prefetchAhead]])), 1)
		simd.Prefetch(unsafe.SliceData(s.data[s.start(int(indexes[prefetchAhead])):]), lineBytes/2)
	}
}

func (s *Strings) start(i int) int {
	if i == 0 {
		return 0
	}
	return s.ends[i-1]
}

// Len returns the number of strings.
func (s *Strings) Len() int { return len(s.ends) }

// Bytes returns about how much memory is in use.
func (s *Strings) Bytes() int { return len(s.data) + 4*len(s.ends) }

// Truncate keeps the first n strings.
func (s *Strings) Truncate(n int) { s.data, s.ends = s.data[:s.start(n)], s.ends[:n] }

// Reserve returns s with room for n more. It doubles, where append would copy a large slice five times over.
func Reserve[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(Apart[T](max(2*len(s), len(s)+2*n)), s...)
}
