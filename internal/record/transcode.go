package record

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/riffle/riffle/internal/simd"
)

// appendEncodedJSON writes the value that src starts with as JSON, and returns the rest of src.
// It gives what Decode and AppendJSON do, in one pass over plain text and plainly spelled numbers.
func appendEncodedJSON(dst []byte, src string) ([]byte, string) {
	switch {
	case src == "":
	case src[0] == tagText:
		if end := 1 + plainPrefix(src[1:]); end < len(src) && src[end] == End {
			return append(append(append(dst, '"'), src[1:end]...), '"'), src[end+1:]
		}
	case src[0] == tagPositive && len(src) > 2:
		start := len(dst)
		dst = slices.Grow(dst, numberTextBytes)
		if textBytes, encodedBytes := putNumber((*[numberTextBytes]byte)(dst[start:cap(dst)]), src[1], firstWord(src[2:])); textBytes > 0 {
			return dst[:start+textBytes], src[encodedBytes:]
		}
	}
	v, rest := Decode(src)
	return AppendJSON(dst, v), rest
}

const numberTextBytes = 8 + 1 + 8

// putNumber prints a positive number from its encoded place and the word after that. It returns the sizes of its text and of its
// encoding, or zeros unless it is one of the commonest: from 1 up, with at most 8 digits, in its shortest spelling.
func putNumber(text *[numberTextBytes]byte, place byte, word uint64) (textBytes, encodedBytes int) {
	point := int(place-(placeBias+1)) + 1
	pairs, count := fewPairs(word, 0)
	if point > 8 || count == 0 {
		return 0, 0
	}
	digits := digitBytes(pairs)
	binary.LittleEndian.PutUint64(text[:], digits|lowBits*'0')
	text[point] = '.'
	binary.LittleEndian.PutUint64(text[point+1:], (digits|lowBits*'0')>>(8*point))
	if size := (bits.Len64(digits) + 7) / 8; size > point {
		point = size + 1
	}
	return point, 2 + count + 1
}

// plainPrefix returns the length of the ASCII that s starts with and that JSON need not escape.
func plainPrefix(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		w := wordAt(s, i)
		// A carry or a borrow spoils only bytes after the first that is not plain.
		if stops := ((w ^ lowBits*'"' - lowBits) | (w ^ lowBits*'\\' - lowBits) | (w - lowBits*' ') | (w + lowBits) | w) & highBits; stops != 0 {
			return i + bits.TrailingZeros64(stops)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] < 0x7F && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

const lowBits, highBits = simd.LowBits, simd.HighBits

// wordAt returns s[i:i+8] with its first byte lowest.
func wordAt(s string, i int) uint64 { return simd.WordAt(s, i) }

// firstWord is wordAt for the start of s, with zeros for what that lacks.
func firstWord(s string) uint64 {
	switch n := len(s); {
	case n >= 8:
		return wordAt(s, 0)
	case n >= 4:
		return uint64(halfWordAt(s, 0)) | uint64(halfWordAt(s, n-4))<<(8*(n-4)&63)
	case n > 0:
		return uint64(s[0]) | uint64(s[n/2])<<(8*(n/2)&63) | uint64(s[n-1])<<(8*(n-1)&63)
	}
	return 0
}

// halfWordAt is wordAt for four bytes.
func halfWordAt(s string, i int) uint32 {
	b := s[i : i+4]
	return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24
}
