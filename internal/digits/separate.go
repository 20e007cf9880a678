package digits

import "math/bits"

// vectorBytes is how much text separateAVX2 takes in one step.
const vectorBytes = 32

// separated is a text taken apart. Both parts have slack.
type separated struct {
	template []byte
	// numbers has a byte for each character, which counts from firstCharacter.
	numbers []byte
}

func isDigit(c byte) bool { return c-'0' < 10 }

// inNumber reports whether a byte is a digit, or one of , - . / : between two digits.
func inNumber(text []byte, i int) bool {
	return isDigit(text[i]) ||
		text[i]-firstCharacter < terminator-firstCharacter && i > 0 && i+1 < len(text) && isDigit(text[i-1]) && isDigit(text[i+1])
}

func (s *separated) separate(text []byte) {
	s.template, s.numbers = sized(s.template, len(text))[:0], sized(s.numbers, len(text)+2)[:0]
	at := 0
	if Fast() && len(text) > 2 {
		// The vectors look at the bytes on both sides of each, which leaves out the first and the last.
		s.appendPortable(text, 0, 1)
		at = 1 + (len(text)-2)&^(vectorBytes-1)
		template, numbers := separateAVX2(s.template, s.numbers, text[1:at], isDigit(text[0]), &shuffles)
		s.template, s.numbers = s.template[:template], s.numbers[:numbers]
	}
	s.appendPortable(text, at, len(text))
	if len(text) > 0 && isDigit(text[len(text)-1]) {
		s.numbers = append(s.numbers, terminator-firstCharacter)
	}
}

func (s *separated) appendPortable(text []byte, from, to int) {
	follows := from > 0 && inNumber(text, from-1)
	for i := from; i < to; i++ {
		inside := inNumber(text, i)
		switch {
		case inside && follows:
			s.numbers = append(s.numbers, text[i]-firstCharacter)
		case inside:
			s.template, s.numbers = append(s.template, placeholder), append(s.numbers, text[i]-firstCharacter)
		case follows:
			s.template, s.numbers = append(s.template, text[i]), append(s.numbers, terminator-firstCharacter)
		default:
			s.template = append(s.template, text[i])
		}
		follows = inside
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
