package wire

import (
	"encoding/binary"
	"iter"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A frame is three MessagePack values: the version, whether the block goes on in the next frame,
// and the bytes.
const frameHeadBytes = 7

// Frames cuts a block into frames that hold at most frameBytes of it each.
func Frames(format Format, block []byte, frameBytes int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for more := true; more; {
			size := min(len(block), frameBytes)
			continued := msgpcode.False
			if more = size < len(block); more {
				continued = msgpcode.True
			}
			frame := append(make([]byte, 0, frameHeadBytes+size), format.stamp(), continued, msgpcode.Bin32)
			frame = append(binary.BigEndian.AppendUint32(frame, uint32(size)), block[:size]...)
			block = block[size:]
			if !yield(frame) {
				return
			}
		}
	}
}

// Joiner puts blocks together from their frames. The zero Joiner is ready.
type Joiner struct{ start []byte }

// Add takes the next frame, and returns the block if that is now whole. The block may borrow from frame.
func (j *Joiner) Add(frame []byte) (block []byte, whole bool, err error) {
	rest, err := cutVersion(frame)
	if err != nil {
		return nil, false, err
	}
	if len(frame) < frameHeadBytes || rest[0] != msgpcode.True && rest[0] != msgpcode.False || rest[1] != msgpcode.Bin32 ||
		int64(binary.BigEndian.Uint32(rest[2:])) != int64(len(frame)-frameHeadBytes) {
		return nil, false, ErrDamaged
	}
	block = frame[frameHeadBytes:]
	if j.start != nil || rest[0] == msgpcode.True {
		block = append(j.start, block...)
	}
	j.start = nil
	if rest[0] == msgpcode.True {
		j.start = block
		return nil, false, nil
	}
	return block, true, nil
}

// FrameCount returns how many frames Frames makes of a block.
func FrameCount(blockBytes, frameBytes int) int { return max((blockBytes+frameBytes-1)/frameBytes, 1) }
