package format

import "encoding/binary"

// A frame is bytes with their length in front, and the count of what had to be changed to encode
// them. A Writer adds up the counts, so that its notes tell of exactly the rows that it wrote.
const frameHeaderBytes = 8

// BeginFrame starts a frame, whose bytes the caller appends.
func BeginFrame(dst []byte) (_ []byte, start int) {
	return binary.LittleEndian.AppendUint64(dst, 0), len(dst)
}

// EndFrame closes the frame that BeginFrame began at start.
func EndFrame(dst []byte, start, changes int) []byte {
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-frameHeaderBytes))
	binary.LittleEndian.PutUint32(dst[start+4:], uint32(changes))
	return dst
}

// CutFrame reads the frame that frames start with.
func CutFrame(frames []byte) (body []byte, changes int, rest []byte) {
	end := frameHeaderBytes + int(binary.LittleEndian.Uint32(frames))
	return frames[frameHeaderBytes:end], int(binary.LittleEndian.Uint32(frames[4:])), frames[end:]
}
