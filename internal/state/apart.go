package state

import "unsafe"

// A small object that one task writes for each row would share its cache line with others, such as the closures that
// all tasks read, and the cores would pass that line back and forth. So such objects are kept apart.

const lineBytes = 64

// Padding stands at both ends of such a struct.
type Padding [lineBytes]byte

// Apart returns such a slice: empty, and with room for at least n.
func Apart[T any](n int) []T {
	size := max(int(unsafe.Sizeof(*new(T))), 1)
	padding := (lineBytes + size - 1) / size
	n = max(n, padding)
	return make([]T, n+2*padding)[padding : padding : padding+n]
}

// Scratch returns a buffer that is Apart, as is any that it grows into, whose size is a multiple of a line.
func Scratch() []byte { return make([]byte, 0, 2*lineBytes) }
