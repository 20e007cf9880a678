package state

import "unsafe"

// Column keeps a T for each entry of a Table.
type Column[T any] struct {
	At []T
	// ExtraBytes is what the Ts point to.
	ExtraBytes int
	// fetched keeps the compiler from dropping the reads of Fetch.
	fetched byte
}

// Fetch brings some entries into the processor's cache.
func (c *Column[T]) Fetch(entries []uint32) {
	const cachedEntries = 1 << 12
	if len(c.At) < cachedEntries {
		return
	}
	var sum byte
	for _, entry := range entries {
		at := unsafe.Pointer(&c.At[entry])
		sum += *(*byte)(at) + *(*byte)(unsafe.Add(at, unsafe.Sizeof(c.At[0])-1))
	}
	c.fetched += sum
}

// Grow adds a zero T.
func (c *Column[T]) Grow() { c.At = append(Reserve(c.At, 1), *new(T)) }

// Reset drops all entries.
func (c *Column[T]) Reset() {
	clear(c.At)
	c.At, c.ExtraBytes = c.At[:0], 0
}

// Bytes returns the memory in use.
func (c *Column[T]) Bytes() int { return len(c.At)*int(unsafe.Sizeof(*new(T))) + c.ExtraBytes }
