package record

import (
	"bytes"
	"encoding/binary"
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
	dst = append(dst, tagText)
	for i := range len(s) {
		if s[i] <= escape {
			return appendEscaped(append(dst, s[:i]...), s[i:])
		}
	}
	return append(append(dst, s...), End)
}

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

func appendNumber(dst []byte, v Value) []byte {
	if v.num == 0 {
		return appendSpelling(append(dst, tagZero), v)
	}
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
	return appendSpelling(dst, v)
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
