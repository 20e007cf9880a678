package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Readers of many records have shorter ways from plain text to values and their encoding. These take
// bytes, whose spare capacity they may read, since a fixed size costs less than an exact one.

// WithDigits returns the number that s spells, given its digits without the mark. v must be a number of up to
// 18 digits that was read from a spelling of the same form. If v has not kept its spelling, nor does the result.
func (v Value) WithDigits(coefficient int64, s string) Value {
	if v.str != "" {
		v.str = s
	}
	v.num = coefficient
	return v
}

// AppendShort is append, for src that is mostly short. It may overwrite dst's spare capacity.
func AppendShort(dst, src []byte) []byte {
	const shortBytes = 16
	n := len(dst)
	if len(src) > shortBytes || cap(src) < shortBytes || cap(dst)-n < shortBytes {
		return append(dst, src...)
	}
	*(*[shortBytes]byte)(dst[n : n+shortBytes]) = [shortBytes]byte(src[:shortBytes])
	return dst[:n+len(src)]
}

// HasEscapes reports whether the encoding of text changes some of its bytes.
func HasEscapes(text []byte) bool {
	return bytes.IndexByte(text, End) >= 0 || bytes.IndexByte(text, escape) >= 0
}

// AppendPlainText writes the encoding of text that has no escapes.
func AppendPlainText(dst, text []byte) []byte {
	const half, roomBytes = 16, 2*16 + 2
	n := len(dst)
	if len(text) > 2*half || cap(text) < 2*half || cap(dst)-n < roomBytes {
		return append(append(append(dst, tagText), text...), End)
	}
	room, src := dst[n:n+roomBytes], text[:2*half]
	room[0] = tagText
	*(*[half]byte)(room[1:]) = [half]byte(src)
	*(*[half]byte)(room[1+half:]) = [half]byte(src[half:])
	room[1+len(text)] = End
	return dst[:n+len(text)+2]
}

// Notation is what a format's numbers are like.
type Notation uint8

// The notations.
const (
	// Integers leaves any number with a mark alone.
	Integers Notation = iota
	// Decimals may have a point.
	Decimals
	// TypedDecimals are also Typed.
	TypedDecimals
)

// AppendPlainNumber writes the encoding of what ParseNumber reads, if that is a minus or none and up to
// eight digits, perhaps around a point. It may decline any text, and then writes nothing.
func AppendPlainNumber(dst, text []byte, notation Notation) (_ []byte, ok bool) {
	const wordBytes, zeros = 8, lowBits * '0'
	s, tag, flip := text, tagPositive, uint64(0)
	if len(s) > 0 && s[0] == '-' {
		s, tag, flip = s[1:], tagNegative, ^uint64(0xFF)
	}
	if len(s) > wordBytes+1 || cap(s) <= wordBytes {
		return dst, false
	}
	// digits has one in each byte, the first lowest.
	digits, count, spelling := binary.LittleEndian.Uint64(s[:wordBytes])^zeros, len(s), spelledShortest
	point := min(bits.TrailingZeros64(aboveNine(digits))/8, count)
	if point < count {
		if s[point] != '.' || point+1 == count || notation == Integers {
			return dst, false
		}
		if s[count-1] == '0' {
			spelling = spelledAbove
		}
		whole := firstBytes(point)
		digits, count = digits&whole|(binary.LittleEndian.Uint64(s[1:wordBytes+1])^zeros)&^whole, count-1
	}
	digits &= ^uint64(0) >> (8 * uint(wordBytes-count) % 64)
	if point == 0 || aboveNine(digits) != 0 {
		return dst, false
	}
	if byte(digits) == 0 {
		const maxPlainZeros = 6
		if len(text) == 1 {
			return append(dst, tagZero, spelledShortest), true
		}
		leading := bits.TrailingZeros64(digits) / 8
		if point > 1 || leading > maxPlainZeros {
			return dst, false
		}
		digits, point = digits>>(8*leading), point-leading
	}
	pairs, size := pairUp(digits)
	encoded := ((uint64(tag) | uint64(point+placeBias)<<8 | pairs<<16) ^ flip) & firstBytes(2+size)
	dst = binary.LittleEndian.AppendUint64(dst, encoded|uint64(spelling)<<(8*uint(2+size)%64))
	dst = dst[:len(dst)-wordBytes+3+size]
	if spelling == spelledShortest {
		return dst, true
	}
	dst = AppendShort(dst, text)
	if notation == TypedDecimals {
		dst = append(dst, typedMark)
	}
	return append(dst, End), true
}

// aboveNine returns a word whose lowest set bit is in w's first byte above nine.
func aboveNine(w uint64) uint64 { return (w + lowBits*(0x7F-9) | w) & highBits }

// firstBytes returns the mask of a word's first n bytes, which must be fewer than eight.
func firstBytes(n int) uint64 { return 1<<(8*uint(n)%64) - 1 }

// pairUp returns the pairs that encode a word of digits, and how many reach to its last that is no zero.
func pairUp(digits uint64) (pairs uint64, size int) {
	const evenBytes, anotherFollows = 0x00FF00FF00FF00FF, 0x0001000100010001
	size = (bits.Len64(digits) + 15) / 16
	pairs = digits&evenBytes*20 + digits>>8&evenBytes*2 + anotherFollows
	pairs = (pairs | pairs>>8) & 0x0000FFFF0000FFFF
	return uint64(uint32(pairs|pairs>>16) ^ 1<<(8*uint(size-1)%32)), size
}
