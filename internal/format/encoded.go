package format

import "encoding/binary"

// An encoded row is bytes with their length in front, and the count of what had to be changed to encode
// them. A Writer adds up the counts, so that its notes tell of exactly the rows that it wrote.
const encodedHeaderBytes = 8

// BeginEncoded starts an encoded row, whose bytes the caller appends.
func BeginEncoded(dst []byte) (_ []byte, start int) {
	return binary.LittleEndian.AppendUint64(dst, 0), len(dst)
}

// EndEncoded closes the row that BeginEncoded began at start.
func EndEncoded(dst []byte, start, changes int) []byte {
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-encodedHeaderBytes))
	binary.LittleEndian.PutUint32(dst[start+4:], uint32(changes))
	return dst
}

// CutEncoded reads the row that rows start with.
func CutEncoded(rows []byte) (body []byte, changes int, rest []byte) {
	end := encodedHeaderBytes + int(binary.LittleEndian.Uint32(rows))
	return rows[encodedHeaderBytes:end], int(binary.LittleEndian.Uint32(rows[4:])), rows[end:]
}
