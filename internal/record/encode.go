package record

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// The encoding is part of every stored format. No encoding is a prefix of another, and their
// bytes sort as Compare orders the values.
//
//	null, false, true  the tag
//	zero               the tag, the spelling
//	other numbers      the tag, the point's place, the digits in pairs, the spelling;
//	                   place and digits are inverted if the number is negative
//	time               the tag, 8 bytes of nanoseconds and 2 of zone offset, biased
//	text               the tag, the bytes with 0 and 1 escaped, End
//	list               the tag, the elements, End
//	object             the tag, a text and a value for each field, End
const (
	// End closes text, a list or an object.
	End byte = iota
	escape
	tagNull
	tagFalse
	tagTrue
	tagNegative
	tagZero
	tagPositive
	tagTime
	tagText
	// BeginList opens a list, for writers that build one in place.
	BeginList
	// BeginObject opens an object, for writers that build one in place.
	BeginObject
)

// How a number's spelling compares with its shortest. Any other than that follows, then typedMark if the number is typed, and End.
const (
	spelledBelow byte = iota + 1
	spelledShortest
	spelledAbove
)

const typedMark = 1

// A point's place takes one byte near zero, and otherwise a marker and two.
const (
	placeLow  = 0x00
	placeBias = 0x80
	placeHigh = 0xFF
)

// Append writes v's encoding.
func Append(dst []byte, v Value) []byte {
	switch v.kind {
	case Text:
		return AppendName(dst, v.str)
	case Number:
		return appendNumber(dst, v)
	case Null:
		return append(dst, tagNull)
	case Bool:
		return append(dst, tagFalse+byte(v.num))
	case Time:
		dst = AppendInstant(append(dst, tagTime), Instant(v.num))
		return binary.BigEndian.AppendUint16(dst, uint16(v.exp)^1<<15)
	case List:
		return append(append(append(dst, BeginList), v.str...), End)
	default:
		return append(append(append(dst, BeginObject), v.str...), End)
	}
}

// AppendField writes one field of an object.
func AppendField(dst []byte, name string, v Value) []byte {
	return Append(AppendName(dst, name), v)
}

// AppendName writes the encoding of text, which is also that of a field's name.
func AppendName(dst []byte, s string) []byte {
	start := len(dst)
	dst = slices.Grow(dst, len(s)+2)[:start+len(s)+2]
	if out := dst[start:]; copyUnlessEscaped(out[1:], s) {
		out[0], out[len(out)-1] = tagText, End
		return dst
	}
	return appendEscaped(append(dst[:start], tagText), s)
}

// copyUnlessEscaped reports whether it has copied s, which it does if no byte of that needs an escape.
// Its last word overlaps the one before, so that short text takes no loop.
func copyUnlessEscaped(dst []byte, s string) bool {
	var found uint64
	switch n := len(s); {
	case n >= 8:
		for i := 0; i < n-8; i += 8 {
			w := wordAt(s, i)
			found |= escapedBytes(w)
			binary.LittleEndian.PutUint64(dst[i:], w)
		}
		w := wordAt(s, n-8)
		found |= escapedBytes(w)
		binary.LittleEndian.PutUint64(dst[n-8:], w)
	case n >= 4:
		first, last := halfWordAt(s, 0), halfWordAt(s, n-4)
		found = escapedBytes(uint64(first) | uint64(last)<<32)
		binary.LittleEndian.PutUint32(dst, first)
		binary.LittleEndian.PutUint32(dst[n-4:], last)
	case n > 0:
		dst[0], dst[n/2], dst[n-1] = s[0], s[n/2], s[n-1]
		return min(s[0], s[n/2], s[n-1]) > escape
	}
	return found == 0
}

// escapedBytes returns a word whose lowest set bit is in the first byte of w that is End or escape.
func escapedBytes(w uint64) uint64 { return (w - lowBits*uint64(escape+1)) &^ w & highBits }

func appendEscaped(dst []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c <= escape {
			dst = append(dst, escape, c+1)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, End)
}

// InstantBytes is the size of what AppendInstant writes.
const InstantBytes = 8

// AppendInstant writes t in bytes that sort as times do.
func AppendInstant(dst []byte, t Instant) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(t)^1<<63)
}

// ReadInstant is the inverse of AppendInstant.
func ReadInstant(src []byte) Instant { return Instant(binary.BigEndian.Uint64(src) ^ 1<<63) }

// smallNumbers has the encodings of the first whole numbers, which are common keys. The last byte of each is its length.
var smallNumbers = func() (all [1 << 10][8]byte) {
	var buf [16]byte
	for n := range all {
		all[n][7] = byte(copy(all[n][:], appendAnyNumber(buf[:0], Int(int64(n)))))
	}
	return all
}()

func appendNumber(dst []byte, v Value) []byte {
	if uint64(v.num) >= uint64(len(smallNumbers)) || v.exp != 0 || v.flags&(long|respelled) != 0 {
		return appendAnyNumber(dst, v)
	}
	start, encoded := len(dst), &smallNumbers[v.num]
	dst = slices.Grow(dst, len(encoded))
	*(*[8]byte)(dst[start : start+len(encoded)]) = *encoded
	return dst[:start+int(encoded[7])]
}

func appendAnyNumber(dst []byte, v Value) []byte {
	if v.num == 0 {
		return appendSpelling(append(dst, tagZero), v)
	}
	if v.flags&long == 0 {
		if dst, ok := appendShortMagnitude(dst, v.num, int(v.exp)); ok && v.flags&respelled == 0 {
			return append(dst, spelledShortest)
		} else if ok {
			return appendSpelling(dst, v)
		}
	}
	return appendSpelling(appendMagnitude(dst, v), v)
}

// appendMagnitude writes the tag, the place and the pairs of any number but zero.
func appendMagnitude(dst []byte, v Value) []byte {
	var buf [20]byte
	digits, point := v.digits(buf[:0])
	dst = append(dst, tagPositive)
	start := len(dst)
	switch place := point + placeBias; {
	case place <= placeLow:
		dst = binary.BigEndian.AppendUint16(append(dst, placeLow), uint16(point))
	case place >= placeHigh:
		dst = binary.BigEndian.AppendUint16(append(dst, placeHigh), uint16(point))
	default:
		dst = append(dst, byte(place))
	}
	// A pair's lowest bit says that another follows.
	for ; len(digits) > 2; digits = digits[2:] {
		dst = append(dst, (digits[0]-'0')*20+(digits[1]-'0')*2+1)
	}
	last := (digits[0] - '0') * 20
	if len(digits) == 2 {
		last += (digits[1] - '0') * 2
	}
	dst = append(dst, last)
	if v.num < 0 {
		dst[start-1] = tagNegative
		invert(dst[start:])
	}
	return dst
}

func appendSpelling(dst []byte, v Value) []byte {
	if v.flags&respelled == 0 {
		return append(dst, spelledShortest)
	}
	var buf [32]byte
	side := bytes.Compare([]byte(v.str), v.appendShortest(buf[:0]))
	dst = append(dst, spelledShortest+byte(side))
	if side == 0 {
		return dst
	}
	dst = append(dst, v.str...)
	if v.flags&typed != 0 {
		dst = append(dst, typedMark)
	}
	return append(dst, End)
}
