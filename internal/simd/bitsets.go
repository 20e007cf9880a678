package simd

import (
	"math/bits"
	"strings"
	"unsafe"
)

// BlockBytes is how many bytes a set covers. Its lowest bit stands for the first.
const BlockBytes = 64

// Classes are the sets of a block's bytes that equal each of four others.
type Classes [4]uint64

// Classify returns the classes of each block of text, in room. Zeros fill the last block.
func Classify(room []Classes, text string, sought [4]byte) []Classes {
	whole := len(text) / BlockBytes
	classify(room[:whole], text, &sought)
	if len(text)%BlockBytes == 0 {
		return room[:whole]
	}
	var last [BlockBytes]byte
	copy(last[:], text[whole*BlockBytes:])
	classify(room[whole:whole+1], unsafe.String(&last[0], BlockBytes), &sought)
	return room[:whole+1]
}

func classify(classes []Classes, text string, sought *[4]byte) {
	if hasAVX2 {
		classifyAVX2(classes, text, sought)
	} else {
		classifyPortable(classes, text, sought)
	}
}

func classifyPortable(classes []Classes, text string, sought *[4]byte) {
	clear(classes)
	for k, c := range sought {
		// Most texts lack some of the bytes, which the library's search shows much sooner.
		first := strings.IndexByte(text, c)
		if first < 0 {
			continue
		}
		for i := first / BlockBytes; i < len(classes); i++ {
			b := text[i*BlockBytes:][:BlockBytes]
			classes[i][k] = EqualBits(WordAt(b, 0), c) | EqualBits(WordAt(b, 8), c)<<8 | EqualBits(WordAt(b, 16), c)<<16 |
				EqualBits(WordAt(b, 24), c)<<24 | EqualBits(WordAt(b, 32), c)<<32 | EqualBits(WordAt(b, 40), c)<<40 |
				EqualBits(WordAt(b, 48), c)<<48 | EqualBits(WordAt(b, 56), c)<<56
		}
	}
}

// Between returns the bytes from the first member of a set up to the second, from the third up to the fourth, and so on.
func Between(set uint64) uint64 {
	set ^= set << 1
	set ^= set << 2
	set ^= set << 4
	set ^= set << 8
	set ^= set << 16
	return set ^ set<<32
}

// AppendPositions appends the index of each member of the sets of consecutive blocks, the first of which
// starts at base. dst must have room for BlockBytes more for each set, and all of that may be written.
func AppendPositions(dst []uint32, sets []uint64, base uint32) []uint32 {
	if !hasAVX2 {
		return appendPositionsPortable(dst, sets, base)
	}
	room := dst[len(dst) : len(dst)+len(sets)*BlockBytes]
	return dst[:len(dst)+positionsAVX2(room, sets, base, &positionsOfByte)]
}

func appendPositionsPortable(dst []uint32, sets []uint64, base uint32) []uint32 {
	for i, set := range sets {
		for ; set != 0; set &= set - 1 {
			dst = append(dst, base+uint32(i*BlockBytes+bits.TrailingZeros64(set)))
		}
	}
	return dst
}

var positionsOfByte = func() (table [256][8]uint8) {
	for b := range table {
		for i, set := 0, uint8(b); set != 0; i, set = i+1, set&(set-1) {
			table[b][i] = uint8(bits.TrailingZeros8(set))
		}
	}
	return table
}()
