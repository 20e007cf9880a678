package state

import "encoding/binary"

// CutCount reads the unsigned varint that src starts with.
func CutCount(src []byte) (n int64, rest []byte) {
	// Unlike binary.Uvarint, this is small enough to be inlined.
	for i, b := range src {
		n |= int64(b&0x7f) << (7 * uint(i))
		if b < 0x80 {
			return n, src[i+1:]
		}
	}
	return 0, src
}

// AppendSized writes b after its length.
func AppendSized(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// CutSized is the inverse of AppendSized.
func CutSized(src []byte) (b, rest []byte) {
	size, src := CutCount(src)
	return src[:size], src[size:]
}
