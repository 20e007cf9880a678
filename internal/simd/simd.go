// Package simd has the loops over input text that a processor's vector instructions make several times faster.
//
// Each is written for AVX2, which is chosen at run time, and has a twin in Go that gives the same
// results everywhere else. None reads outside its text, or writes outside the slices that it is given.
package simd

// Span is where a value lies in a text.
type Span struct{ From, To uint32 }

// Escaped is added to the end of a span whose bytes must be unescaped.
const Escaped = 1 << 31
