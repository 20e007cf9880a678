package format

import (
	"math/bits"

	"github.com/riffle/riffle/internal/simd"
)

// The scanners look at eight bytes at once, as a word whose lowest byte is the first.
// A set of its bytes is a word with the high bit of each of them set.

// WordBytes is the size of a word.
const WordBytes = 8

const lowBits, highBits = simd.LowBits, simd.HighBits

// WordAt returns s[i:i+8].
func WordAt(s string, i int) uint64 { return simd.WordAt(s, i) }

// PaddedWordAt is WordAt with zeros for what lies past the end of s.
func PaddedWordAt(s string, i int) uint64 {
	if i+WordBytes <= len(s) {
		return WordAt(s, i)
	}
	if len(s) >= WordBytes {
		return WordAt(s, len(s)-WordBytes) >> (8 * uint(i+WordBytes-len(s)))
	}
	var w uint64
	for k := len(s) - 1; k >= i; k-- {
		w = w<<8 | uint64(s[k])
	}
	return w
}

// EqualBytes returns the set of w's bytes that equal c.
func EqualBytes(w uint64, c byte) uint64 {
	w ^= lowBits * uint64(c)
	return ^((w&^highBits + ^uint64(highBits)) | w) & highBits
}

// nonDigits returns a set whose first byte is the first of w that is no digit.
func nonDigits(w uint64) uint64 {
	return ((w + lowBits*(0x7F-'9')) | (w - lowBits*'0')) & highBits
}

// FirstOf returns the index of a set's first byte, or 8 if it is empty.
func FirstOf(set uint64) int { return bits.TrailingZeros64(set) >> 3 }

// IsASCII reports whether all of a word's bytes are.
func IsASCII(w uint64) bool { return w&highBits == 0 }

// IsDigit reports whether c is an ASCII digit.
func IsDigit(c byte) bool { return c-'0' <= 9 }
