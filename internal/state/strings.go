// Package state holds keyed data: tables in memory, and sorted runs that may spill.
//
// Keys and values are bytes, and keys order as bytes do. Partials, checkpoints and spilled runs
// are all runs, in one encoding. What a merge yields depends on the entries that were added and
// their order, never on block sizes or on what was spilled. The only I/O is through Spill.
package state

import "math"

// maxStrings is what the 32-bit numbers of tables and sorts can count. Their ends alone would take 8 GiB.
const maxStrings = math.MaxInt32

const wrapBytes = 1 << 32

// Strings is a list of byte strings in one buffer, which the collector need not scan.
// The zero Strings is empty.
type Strings struct {
	data []byte
	// ends has the low 32 bits of where each string ends, since wider ones slow large tables by some
	// percent. wraps has for each 4 GiB of data the first string that ends at or past it.
	ends  []uint32
	wraps []int
	// fetched keeps the compiler from dropping reads that only fill the cache.
	fetched uint32
}

// FetchAhead is how many strings are worth fetching at once.
const FetchAhead = 128

// Fetch brings some strings into the processor's cache. Its reads do not depend on each other, so
// they wait for memory together.
func (s *Strings) Fetch(indexes []uint32) {
	var sum uint32
	for _, i := range indexes {
		sum += s.ends[i]
	}
	const lineBytes, mostBytes = 64, 256
	for _, i := range indexes {
		if b := s.At(int(i)); len(b) > 0 {
			sum += uint32(b[0]) + uint32(b[len(b)-1])
			for at := lineBytes; at < min(len(b), mostBytes); at += lineBytes {
				sum += uint32(b[at])
			}
		}
	}
	s.fetched += sum
}

// Add appends a copy of b.
func (s *Strings) Add(b []byte) { s.End(append(s.data, b...)) }

// Begin returns a buffer to append one string to, for End to take back.
func (s *Strings) Begin() []byte { return s.data }

// End adds what was appended to the buffer from Begin.
func (s *Strings) End(buffer []byte) {
	if len(s.ends) == cap(s.ends) || cap(buffer)-len(buffer) < leastRoomBytes {
		buffer, s.ends = reserve(buffer, leastRoomBytes), reserve(s.ends, 1)
		if cap(s.ends) > maxStrings {
			panic("a list has more strings than 32 bits can number")
		}
	}
	for uint64(len(s.wraps)) < uint64(len(buffer))/wrapBytes {
		s.wraps = append(s.wraps, len(s.ends))
	}
	s.data, s.ends = buffer, append(s.ends, uint32(len(buffer)))
}

// leastRoomBytes is what a buffer from Begin has room for, once it has a string.
const leastRoomBytes = 256

// reserve returns s with room for n more. It doubles, where append would copy a large slice five times over.
func reserve[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, max(2*len(s), len(s)+2*n)), s...)
}

// At returns string i, which stays valid until Truncate drops it.
func (s *Strings) At(i int) []byte {
	start, end := int64(0), int64(s.ends[i])
	if i > 0 {
		start = int64(s.ends[i-1])
	}
	for _, first := range s.wraps {
		if first < i {
			start += wrapBytes
		}
		if first <= i {
			end += wrapBytes
		}
	}
	return s.data[start:end]
}

// Len returns the number of strings.
func (s *Strings) Len() int { return len(s.ends) }

// Bytes returns the memory in use.
func (s *Strings) Bytes() int { return len(s.data) + 4*len(s.ends) }

// Truncate keeps the first n strings.
func (s *Strings) Truncate(n int) {
	s.ends = s.ends[:n]
	for len(s.wraps) > 0 && s.wraps[len(s.wraps)-1] >= n {
		s.wraps = s.wraps[:len(s.wraps)-1]
	}
	end := int64(len(s.wraps)) * wrapBytes
	if n > 0 {
		end += int64(s.ends[n-1])
	}
	s.data = s.data[:end]
}
