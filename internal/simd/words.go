package simd

// The twins, and scanners in other packages, look at eight bytes at once, as a word whose lowest byte is the first.

// The lowest and the highest bit of each byte of a word.
const (
	LowBits  = 0x0101010101010101
	HighBits = 0x8080808080808080
)

// WordAt returns s[i:i+8]. It compiles to one load.
func WordAt(s string, i int) uint64 {
	b := s[i : i+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// FoldDigits returns the number whose eight digits are the values of w's bytes.
func FoldDigits(w uint64) int64 {
	w = (w*10 + w>>8) & 0x00FF_00FF_00FF_00FF
	w = (w*100 + w>>16) & 0x0000FFFF_0000FFFF
	return int64(uint32(w*10_000 + w>>32))
}

// EqualBits returns a bit for each of w's bytes that equals c.
func EqualBits(w uint64, c byte) uint64 {
	const lowSeven, gather = LowBits * 0x7F, 0x0002040810204081
	w ^= LowBits * uint64(c)
	return ^(w&lowSeven + lowSeven | w | lowSeven) * gather >> 56
}
