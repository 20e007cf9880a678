// Package simd has the loops over input text that a processor's vector instructions make several times faster.
//
// Each is written for AVX2, which is chosen at run time, and has a twin in Go that gives the same
// results everywhere else. None reads outside its text, or writes outside the slices that it is given.
package simd

import "encoding/binary"

// Span is where a value lies in a text.
type Span struct{ From, To uint32 }

// Escaped is added to the end of a span whose bytes must be unescaped.
const Escaped = 1 << 31

// The twins look at eight bytes at once, as a word whose lowest byte is the first.
const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

func wordAt(s string, i int) uint64 { return binary.LittleEndian.Uint64([]byte(s[i : i+8])) }
