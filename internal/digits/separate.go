package digits

import (
	"bytes"
	"math/bits"
)

// separated is a text taken apart. Both parts have slack.
type separated struct {
	template []byte
	// numbers has a byte for each character, which counts from firstCharacter.
	numbers     []byte
	placeholder byte
	// follows says that the last byte was in a number.
	follows bool
}

func isDigit(c byte) bool { return c-'0' < 10 }

// inNumber reports whether a byte is a digit, or one of , - . / : between two digits.
func inNumber(text []byte, i int) bool {
	return isDigit(text[i]) ||
		text[i]-firstCharacter < terminator-firstCharacter && i > 0 && i+1 < len(text) && isDigit(text[i-1]) && isDigit(text[i+1])
}

func (s *separated) separate(text []byte, kept prefix, vectors bool) {
	// No UTF-8 has this byte. If no digit stays in the template, one of those will do for any text.
	s.placeholder = 0xFF
	if kept.length == 0 || bytes.IndexByte(text, s.placeholder) >= 0 {
		s.placeholder, kept = '0', prefix{}
	}
	s.template, s.numbers, s.follows = sized(s.template, len(text))[:0], sized(s.numbers, len(text)+2)[:0], false
	at := 0
	// The vectors look one byte back and an anchor ahead, which leaves out both ends.
	if inner := len(text) - anchorBytes; vectors && inner > 0 {
		s.appendPortable(text, 0, 1)
		at = 1 + inner&^(vectorBytes-1)
		separateAVX2(s, text[1:at], &kept, &shuffles)
	}
	s.appendPortable(text, at, len(text))
	if s.follows {
		s.numbers = append(s.numbers, terminator-firstCharacter)
	}
}

// appendPortable keeps no prefix.
func (s *separated) appendPortable(text []byte, from, to int) {
	for i := from; i < to; i++ {
		inside := inNumber(text, i)
		switch {
		case inside && s.follows:
			s.numbers = append(s.numbers, text[i]-firstCharacter)
		case inside:
			s.template, s.numbers = append(s.template, s.placeholder), append(s.numbers, text[i]-firstCharacter)
		case s.follows:
			s.template, s.numbers = append(s.template, text[i]), append(s.numbers, terminator-firstCharacter)
		default:
			s.template = append(s.template, text[i])
		}
		s.follows = inside
	}
}

// shuffles has, for each set of eight bytes, the shuffle that moves its members to the front. A vector
// is twice as long, so one more follows the last.
var shuffles = func() (table [256 + 1]uint64) {
	for members := range 256 {
		for shift, set := 0, uint8(members); set != 0; shift, set = shift+8, set&(set-1) {
			table[members] |= uint64(bits.TrailingZeros8(set)) << shift
		}
	}
	return table
}()
