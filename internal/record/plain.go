package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// SetDigits makes v the number that s spells, given its digits without the mark. model must be a number of up to
// 18 digits that was read from a spelling of the same form. If that has not kept its spelling, nor does v.
func (v *Value) SetDigits(model *Value, coefficient int64, s string) {
	v.header, v.num, v.str = model.header, coefficient, s
	if model.str == "" {
		v.str = ""
	}
}

// A PlainWriter moves a fixed count of bytes where there is room, since that costs less than an exact one.
const (
	halfBytes  = 16
	shortBytes = 2 * halfBytes
	roomBytes  = 4 * shortBytes
)

// Prefix is the encoding that comes before a value, such as that of its name.
type Prefix struct {
	short   [shortBytes]byte
	encoded string
}

// PrefixOf returns a prefix that borrows nothing.
func PrefixOf(encoded []byte) Prefix {
	p := Prefix{encoded: string(encoded)}
	copy(p.short[:], encoded)
	return p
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

// PlainWriter encodes values straight from the text that spells them, as Append would.
type PlainWriter struct {
	Notation Notation
	source   []byte
	encoded  []byte
}

// Reset starts on a text. What was written before is no longer valid.
func (w *PlainWriter) Reset(source []byte) { w.source, w.encoded = source, w.encoded[:0] }

// Len returns how many bytes were written.
func (w *PlainWriter) Len() int { return len(w.encoded) }

// ObjectSince returns the object whose fields were written from start on. It stays valid until Reset.
func (w *PlainWriter) ObjectSince(start int) Value { return ObjectOf(Borrow(w.encoded[start:])) }

// Prefix writes a prefix alone.
func (w *PlainWriter) Prefix(p *Prefix) { w.encoded = append(w.encoded, p.encoded...) }

// Value writes a prefix and any value.
func (w *PlainWriter) Value(p *Prefix, v Value) {
	w.encoded = Append(append(w.encoded, p.encoded...), v)
}

// HasEscapes reports whether the encoding of text changes some of its bytes.
func HasEscapes(text []byte) bool {
	return bytes.IndexByte(text, End) >= 0 || bytes.IndexByte(text, escape) >= 0
}

// Text writes a prefix and the text source[from:to], which must have no escapes.
func (w *PlainWriter) Text(p *Prefix, from, to int) {
	n, before, size := len(w.encoded), uint(len(p.encoded)), uint(to-from)
	if before > shortBytes || size > shortBytes || from+shortBytes > len(w.source) || n+roomBytes > cap(w.encoded) {
		w.Value(p, TextOf(Borrow(w.source[from:to])))
		return
	}
	room := (*[roomBytes]byte)(w.encoded[n : n+roomBytes])
	copyShort((*[shortBytes]byte)(room[:]), &p.short)
	room[before] = tagText
	copyShort((*[shortBytes]byte)(room[before+1:before+1+shortBytes]), (*[shortBytes]byte)(w.source[from:from+shortBytes]))
	room[before+1+size] = End
	w.encoded = w.encoded[:n+int(before+size)+2]
}

// copyShort goes by halves, since the compiler calls a function for more.
func copyShort(dst, src *[shortBytes]byte) {
	*(*[halfBytes]byte)(dst[:]) = [halfBytes]byte(src[:])
	*(*[halfBytes]byte)(dst[halfBytes:]) = [halfBytes]byte(src[halfBytes:])
}

// Number writes a prefix and what ParseNumber reads in source[from:to], if that is a minus or none and up to
// eight digits, perhaps around a point. It may decline any text, and then writes nothing.
func (w *PlainWriter) Number(p *Prefix, from, to int) (ok bool) {
	const wordBytes, zeros = 8, lowBits * '0'
	n, before := len(w.encoded), uint(len(p.encoded))
	if before > shortBytes || from+halfBytes > len(w.source) || n+roomBytes > cap(w.encoded) {
		return false
	}
	text, room := (*[halfBytes]byte)(w.source[from:from+halfBytes]), (*[roomBytes]byte)(w.encoded[n:n+roomBytes])
	copyShort((*[shortBytes]byte)(room[:]), &p.short)
	out := (*[shortBytes]byte)(room[before : before+shortBytes])
	s, count, head := (*[wordBytes + 1]byte)(text[:]), uint(to-from), uint64(tagPositive)
	if text[0] == '-' {
		// All that follows the tag is inverted.
		s, count, head = (*[wordBytes + 1]byte)(text[1:]), count-1, ^uint64(0xFF)|uint64(tagNegative)
	}
	if count > wordBytes+1 {
		return false
	}
	// digits has one in each byte, the first lowest.
	digits, spelling := (binary.LittleEndian.Uint64(s[:])^zeros)&firstBytes[count], spelledShortest
	point := count
	if others := aboveNine(digits); others != 0 {
		point = uint(bits.TrailingZeros64(others)) / 8
		if s[point] != '.' || point+1 >= count || w.Notation == Integers {
			return false
		}
		count--
		fraction := (binary.LittleEndian.Uint64(s[1:]) ^ zeros) & firstBytes[count] &^ firstBytes[point]
		if aboveNine(fraction) != 0 {
			return false
		}
		digits = digits&firstBytes[point] | fraction
		if s[count] == '0' {
			spelling = spelledAbove
		}
	}
	if point-1 >= wordBytes {
		return false
	}
	if byte(digits) == 0 {
		const maxPlainZeros = 6
		if to-from == 1 {
			out[0], out[1] = tagZero, spelledShortest
			w.encoded = w.encoded[:n+int(before)+2]
			return true
		}
		leading := uint(bits.TrailingZeros64(digits)) / 8
		if point > 1 || leading > maxPlainZeros {
			return false
		}
		digits, point = digits>>(8*leading), point-leading
	}
	pairs, size := pairUp(digits)
	binary.LittleEndian.PutUint64(out[:], head^uint64(byte(point+placeBias))<<8^pairs<<16)
	out[2+size] = spelling
	size += 3
	if spelling != spelledShortest {
		*(*[halfBytes]byte)(out[size:]) = *text
		size += uint(to - from)
		if w.Notation == TypedDecimals {
			out[size] = typedMark
			size++
		}
		out[size] = End
		size++
	}
	w.encoded = w.encoded[:n+int(before+size)]
	return true
}

// firstBytes has the masks of a word's first bytes.
var firstBytes = [...]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1, 1<<64 - 1}

// aboveNine returns a word whose lowest set bit is in w's first byte above nine.
func aboveNine(w uint64) uint64 { return (w + lowBits*(0x7F-9) | w) & highBits }

// pairUp returns the pairs that encode a word of digits, not all zeros, and how many reach to the last that is no zero.
func pairUp(digits uint64) (pairs uint64, size uint) {
	const evenBytes = 0x00FF00FF00FF00FF
	last := uint(bits.Len64(digits|1)-1) / 16 % 4
	pairs = digits * (20<<8 + 2) >> 8 & evenBytes
	pairs = (pairs | pairs>>8) & 0x0000FFFF_0000FFFF
	return uint64(uint32(pairs|pairs>>16)) | lowBits&firstBytes[last], last + 1
}
