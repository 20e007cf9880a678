package simd

import (
	"math/bits"
	"strings"
	"unsafe"
)

func (m *Matcher) matchPortable(text string, limit int) {
	at, mark, name := m.StartOf(m.records), m.starts[m.records].mark, Start
	for m.records < limit && at+MarginBytes <= len(text) && int(mark) < len(m.trail) {
		s := &m.steps[name.Index()]
		to, fits := uint32(at+int(s.size)), s.startsText(text[at:at+MaxLiteralBytes])
		switch {
		case !fits:
		case s.kind == Text:
			to, fits = takeText(text, int(to))
		case s.kind == Bare:
			size := bareSize(text[to:])
			to, fits = to+uint32(size), size > 0
		case s.kind == vacant:
			return
		}
		if !fits {
			if name = s.other; name == Start {
				return
			}
			continue
		}
		m.cells[int(s.cell)/spanBytes+m.records] = Span{uint32(at) + s.lead, to}
		m.trail[mark] = Mark{name, to}
		if len(m.trail) > 1 {
			mark++
		}
		at, name = int(to&^Escaped), s.next
		if s.kind == End {
			m.records++
			m.starts[m.records], name = start{to, mark}, Start
		}
	}
}

// startsText reports whether the literal starts a text of MaxLiteralBytes.
func (s *step) startsText(text string) bool {
	literal := unsafe.String(&s.literal[0], MaxLiteralBytes)
	for i := 0; i < MaxLiteralBytes; i += 8 {
		if differ := WordAt(text, i) ^ WordAt(literal, i); differ != 0 {
			return i+bits.TrailingZeros64(differ)/8 >= int(s.size)
		}
	}
	return true
}

// takeText returns the index of the closing quote.
func takeText(text string, at int) (to uint32, fits bool) {
	for escaped := uint32(0); at+MarginBytes <= len(text); {
		// With one bit flipped, quotes and control characters are the lowest bytes.
		w := WordAt(text, at)
		stops := (((w ^ LowBits*2) - LowBits*'!') | ((w ^ LowBits*'\\') - LowBits)) &^ w & HighBits
		if stops == 0 {
			at += 8
			continue
		}
		at += bits.TrailingZeros64(stops) / 8
		switch c := text[at]; {
		case c == '"':
			return uint32(at) + escaped, true
		case c < ' ':
			return 0, false
		case escapeClasses[text[at+1]]&isEscape != 0:
			at, escaped = at+len(`\n`), Escaped
		case text[at+1] == 'u' && escapeClasses[text[at+2]]&escapeClasses[text[at+3]]&escapeClasses[text[at+4]]&escapeClasses[text[at+5]]&isHex != 0:
			at, escaped = at+len(`\u0000`), Escaped
		default:
			return 0, false
		}
	}
	return 0, false
}

// What a byte may be after a backslash.
const (
	isEscape = 1 << iota
	isHex
)

var escapeClasses = func() (classes [256]uint8) {
	for _, c := range `"\/bfnrt` {
		classes[c] |= isEscape
	}
	for _, c := range "0123456789abcdefABCDEF" {
		classes[c] |= isHex
	}
	return classes
}()

// bareSize returns 0 if s starts with no such value.
func bareSize(s string) int {
	if s[0] > '9' {
		for _, word := range [...]string{"true", "false", "null"} {
			if strings.HasPrefix(s, word) {
				return len(word)
			}
		}
		return 0
	}
	first := 0
	if s[0] == '-' {
		first = 1
	}
	end := digitsEnd(s[:MaxLiteralBytes], first)
	if end == first || s[first] == '0' && end > first+1 {
		return 0
	}
	if s[end] == '.' {
		if first, end = end+1, digitsEnd(s[:MaxLiteralBytes], end+1); end == first {
			return 0
		}
	}
	if s[end]|0x20 != 'e' {
		return end
	}
	first = end + 1
	if s[first] == '-' || s[first] == '+' {
		first++
	}
	if end = digitsEnd(s[:first+2], first); end == first {
		return 0
	}
	return end
}

func digitsEnd(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}
