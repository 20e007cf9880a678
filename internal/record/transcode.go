package record

import "math/bits"

// appendEncodedJSON writes the value that src starts with as JSON, and returns the rest of src.
// It gives what Decode and AppendJSON do, in one pass over plain text and plainly spelled numbers.
func appendEncodedJSON(dst []byte, src string) ([]byte, string) {
	switch {
	case src == "":
	case src[0] == tagText:
		if end := 1 + plainPrefix(src[1:]); end < len(src) && src[end] == End {
			return append(append(append(dst, '"'), src[1:end]...), '"'), src[end+1:]
		}
	case src[0] == tagPositive:
		var buf [maxExactDigits]byte
		point, pairs, rest := cutMagnitude(tagPositive, src[1:])
		if rest == "" || rest[0] != spelledShortest || pairs == "" || 2*len(pairs) > len(buf) || pairs[0] < 20 || point < -len(buf) || point > len(buf) {
			break
		}
		return appendDigits(dst, false, unpair(buf[:0], pairs, 0), point), rest[1:]
	}
	v, rest := Decode(src)
	return AppendJSON(dst, v), rest
}

// plainPrefix returns the length of the ASCII that s starts with and that JSON need not escape.
func plainPrefix(s string) int {
	i := 0
	for ; i+8 <= len(s); i += 8 {
		w := wordAt(s, i)
		// A carry or a borrow spoils only bytes after the first that is not plain.
		if stops := ((w ^ lowBits*'"' - lowBits) | (w ^ lowBits*'\\' - lowBits) | (w - lowBits*' ') | (w + lowBits) | w) & highBits; stops != 0 {
			return i + bits.TrailingZeros64(stops)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] < 0x7F && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// The lowest and the highest bit of each byte of a word.
const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// wordAt returns s[i:i+8] with its first byte lowest. It compiles to one load.
func wordAt(s string, i int) uint64 {
	b := s[i : i+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}
