package record

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"
)

// Compare orders any two values: by kind, then by value, then by spelling.
// It agrees with the order of their encodings.
func Compare(a, b Value) int {
	if a.kind != b.kind {
		return cmp.Compare(a.kind, b.kind)
	}
	switch a.kind {
	case Null:
		return 0
	case Bool, Time:
		return cmp.Or(cmp.Compare(a.num, b.num), cmp.Compare(a.exp, b.exp))
	case Number:
		if c := CompareNumbers(a, b); c != 0 || (a.flags|b.flags)&respelled == 0 {
			return c
		}
		var x, y [32]byte
		return bytes.Compare(appendSpelling(x[:0], a), appendSpelling(y[:0], b))
	default:
		return strings.Compare(a.str, b.str)
	}
}

// CompareNumbers orders two numbers by their values alone.
func CompareNumbers(a, b Value) int {
	if a.exp == b.exp && (a.flags|b.flags)&long == 0 {
		return cmp.Compare(a.num, b.num)
	}
	if x, y, _, ok := aligned(a, b); ok {
		return cmp.Compare(x, y)
	}
	if a.Sign() != b.Sign() {
		return cmp.Compare(a.Sign(), b.Sign())
	}
	var x, y [20]byte
	aDigits, aPoint := a.digits(x[:0])
	bDigits, bPoint := b.digits(y[:0])
	return a.Sign() * cmp.Or(cmp.Compare(aPoint, bPoint), bytes.Compare(aDigits, bDigits))
}

// AppendOrdered writes a key that sorts as `sort` and `top` order v. In both directions text comes after
// numbers and times, and nulls last. Unlike Append's, its bytes cannot be decoded.
func AppendOrdered(dst []byte, v Value, descending bool) []byte {
	if v.kind == Null {
		return append(dst, 0xFF)
	}
	start := len(dst)
	dst = Append(dst, v)
	if descending {
		invert(dst[start:])
		if v.kind == Text {
			dst[start] = ^tagNull
		}
	}
	return dst
}

func invert(b []byte) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, ^binary.LittleEndian.Uint64(b))
	}
	for i := range b {
		b[i] = ^b[i]
	}
}
