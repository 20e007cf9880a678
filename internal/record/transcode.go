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
	default:
		if dst, rest, ok := AppendEncodedNumber(dst, src); ok {
			return dst, rest
		}
	}
	v, rest := Decode(src)
	return AppendJSON(dst, v), rest
}

// AppendEncodedNumber writes the number that src starts with as AppendText does, and returns the rest of src.
// It takes only the commonest: those from 1 up, with at most 8 digits, in their shortest spellings.
func AppendEncodedNumber(dst []byte, src string) (_ []byte, rest string, ok bool) {
	if len(src) < 4 || src[0] != tagPositive || src[1]-(placeBias+1) >= 8 {
		return dst, src, false
	}
	pairs, count := fewPairs(src[2:], 0)
	if count == 0 {
		return dst, src, false
	}
	digits, point := digitBytes(pairs), int(src[1]-placeBias)
	size, start := (bits.Len64(digits)+7)/8, len(dst)
	dst = slices.Grow(dst, 8+1+8)
	text := (*[8 + 1 + 8]byte)(dst[start : start+8+1+8])
	binary.LittleEndian.PutUint64(text[:], digits|lowBits*'0')
	text[point] = '.'
	binary.LittleEndian.PutUint64(text[point+1:], (digits|lowBits*'0')>>(8*point))
	if size > point {
		point = size + 1
	}
	return dst[:start+point], src[2+count+1:], true
}

// AppendEncodedText writes the text that src starts with, and returns the rest of src.
// It takes only text with no control character below a space, no quote and no other stop.
func AppendEncodedText(dst []byte, src string, stop byte) (_ []byte, rest string, ok bool) {
	if src == "" || src[0] != tagText {
		return dst, src, false
	}
	for i, text := 1, dst; i+8 <= len(src); i += 8 {
		w := wordAt(src, i)
		text = binary.LittleEndian.AppendUint64(text, w)
		// A borrow spoils only bytes after the first that is found.
		quotes, stops := w^lowBits*'"', w^lowBits*uint64(stop)
		if found := ((w-lowBits*' ')&^w | (quotes-lowBits)&^quotes | (stops-lowBits)&^stops) & highBits; found != 0 {
			n := bits.TrailingZeros64(found) / 8
			if src[i+n] != End {
				break
			}
			return text[:len(text)-8+n], src[i+n+1:], true
		}
	}
	return dst, src, false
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
