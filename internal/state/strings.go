// Package state holds keyed data: tables in memory, and sorted runs that may spill.
//
// Keys and values are bytes, and keys order as bytes do. Partials, checkpoints and spilled runs
// are all runs, in one encoding. What a merge yields depends on the entries that were added and
// their order, never on block sizes or on what was spilled. The only I/O is through Spill.
package state

// Strings is a list of byte strings in one buffer, which the collector need not scan.
// It holds less than 4 GiB. The zero Strings is empty.
type Strings struct {
	data []byte
	ends []uint32
}

// Add appends a copy of b.
func (s *Strings) Add(b []byte) { s.Close(append(s.data, b...)) }

// Open returns a buffer to append one string to, for Close to take back.
func (s *Strings) Open() []byte { return s.data }

// Close adds what was appended to the buffer from Open.
func (s *Strings) Close(buffer []byte) {
	s.data = buffer
	s.ends = append(s.ends, uint32(len(buffer)))
}

// At returns string i, which stays valid until Truncate drops it.
func (s *Strings) At(i int) []byte {
	var start uint32
	if i > 0 {
		start = s.ends[i-1]
	}
	return s.data[start:s.ends[i]]
}

// Len returns the number of strings.
func (s *Strings) Len() int { return len(s.ends) }

// Bytes returns the memory in use.
func (s *Strings) Bytes() int { return len(s.data) + 4*len(s.ends) }

// Truncate keeps the first n strings.
func (s *Strings) Truncate(n int) {
	s.ends = s.ends[:n]
	if n == 0 {
		s.data = s.data[:0]
		return
	}
	s.data = s.data[:s.ends[n-1]]
}
