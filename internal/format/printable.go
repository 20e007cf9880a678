package format

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns s as one line that is safe to show on a terminal. Control characters (and so
// escape sequences), line separators, bidi controls and invalid bytes are spelled out as in Go:
// \n, \x1b, \u202e, \xff. All else stays as it is, backslashes too.
func Printable(s string) string {
	var b strings.Builder
	from := 0
	for i := 0; i < len(s); {
		if c := s[i]; c >= ' ' && c < 0x7F {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || IsControl(r) {
			quoted := strconv.QuoteToASCII(s[i : i+size])
			b.WriteString(s[from:i])
			b.WriteString(quoted[1 : len(quoted)-1])
			from = i + size
		}
		i += size
	}
	if from == 0 {
		return s
	}
	return b.String() + s[from:]
}

// IsControl reports whether a terminal may obey r, and not show it.
func IsControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
