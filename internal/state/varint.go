package state

import "encoding/binary"

// CutCount reads the unsigned varint that src starts with.
func CutCount(src []byte) (n int64, rest []byte) {
	if len(src) > 0 && src[0] < 0x80 {
		return int64(src[0]), src[1:]
	}
	count, size := binary.Uvarint(src)
	return int64(count), src[size:]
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
