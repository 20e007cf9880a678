package format

import (
	"encoding/binary"
	"math"
	"slices"
)

// An encoded row is bytes with their length in front, and the count of what had to be changed to encode
// them. A Writer adds up the counts, so that its notes tell of exactly the rows that it wrote.
// Each takes a byte, or else those two are longHeader and four more for each follow.
const (
	shortHeaderBytes = 2
	longHeader       = math.MaxUint8
)

// BeginEncoded starts an encoded row, whose bytes the caller appends.
func BeginEncoded(dst []byte) (_ []byte, start int) {
	return append(dst, longHeader, longHeader), len(dst)
}

// EndEncoded closes the row that BeginEncoded began at start.
func EndEncoded(dst []byte, start, changes int) []byte {
	size := len(dst) - start - shortHeaderBytes
	if max(size, changes) < longHeader {
		dst[start], dst[start+1] = byte(size), byte(changes)
		return dst
	}
	var header [8]byte
	binary.LittleEndian.PutUint64(header[:], uint64(size)|uint64(changes)<<32)
	return slices.Insert(dst, start+shortHeaderBytes, header[:]...)
}

// CutEncoded reads the row that rows start with.
func CutEncoded(rows []byte) (body []byte, changes int, rest []byte) {
	size, changes, rows := int(rows[0]), int(rows[1]), rows[shortHeaderBytes:]
	if size == longHeader {
		size, changes, rows = int(binary.LittleEndian.Uint32(rows)), int(binary.LittleEndian.Uint32(rows[4:])), rows[8:]
	}
	return rows[:size], changes, rows[size:]
}
