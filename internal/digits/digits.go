// Package digits compresses text that has many numbers, several times as fast as S2 alone.
//
// Numbers are what breaks S2's matches in logs and tables. So each is taken out of the text, and
// stored in four bits a character. What remains is the template, which S2 packs in few and long matches.
//
// A block is the placeholder, which stands for each number in the template and is not 0, the length of the packed
// template as a varint, that template, and the numbers. Each of their characters is a code of four bits: its distance from ','
// in ASCII. Each number ends in the code 15, and a 0 is added if that leaves the count odd. The low halves of
// the bytes hold the first half of the codes, and the high halves the rest.
//
// Any bytes come back as they were. Decoding never panics, and allocates in proportion to its limit.
// A block has no checksum, as NATS keeps one for each message.
package digits

const (
	// The characters of numbers are those from firstCharacter up to terminator, which follows each number.
	firstCharacter = ','
	terminator     = firstCharacter + 15

	// slack is the room after a buffer's content that a wide load or store may touch.
	slack = 64
	// ones has a 1 in each byte.
	ones = 0x0101010101010101
)

// vectorBytes is the size of a vector.
const vectorBytes = 32

// Fast reports whether this processor encodes faster than with S2 alone.
func Fast() bool { return hasAVX2 }

// sized returns a buffer of n bytes and slack, whose content is undefined.
func sized(buffer []byte, n int) []byte {
	if cap(buffer) < n+slack {
		return make([]byte, n+slack, n+n/8+slack)
	}
	return buffer[:n+slack]
}
