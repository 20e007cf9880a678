package output

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

// maxDepth bounds the nesting of a row. Steps can wrap a record that is already at its own limit.
const maxDepth = 8 * record.MaxDepth

// broken is the position that the skip functions return for malformed JSON.
const broken = -1

// A value is one valid JSON value, borrowed from its row. The zero value is a missing field.
type value struct {
	json string
	// escaped says that it is a string with a backslash in it.
	escaped bool
}

// A member is a field of an object, or an element of a list, which has no name.
type member struct{ name, value value }

func (v value) isNull() bool   { return v.json == "" || v.json[0] == 'n' }
func (v value) isString() bool { return v.json != "" && v.json[0] == '"' }
func (v value) isNested() bool { return v.json != "" && (v.json[0] == '[' || v.json[0] == '{') }
func (v value) isNumber() bool { return v.json != "" && (v.json[0] == '-' || isDigit(v.json[0])) }

// text returns a string's characters, and any other value as JSON. The result may borrow from
// scratch, until scratch is next used.
func (v value) text(scratch *[]byte) string {
	if !v.isString() {
		return v.json
	}
	s := v.json[1 : len(v.json)-1]
	if !v.escaped {
		return s
	}
	*scratch = appendUnescaped((*scratch)[:0], s)
	return record.Borrow(*scratch)
}

// isRespelledNumber reports whether s is a number that is a string only because JSON lacks its
// spelling, as it does 007 and -1.234,5.
func isRespelledNumber(s string) bool {
	if record.IsJSONNumber(s) {
		return false
	}
	_, ok := record.ParseNumber(s, '.')
	if !ok {
		_, ok = record.ParseNumber(s, ',')
	}
	return ok
}

// scanRow appends the fields of line, which must be one compact JSON object in UTF-8.
func scanRow(fields []member, line string) ([]member, error) {
	if line == "" || line[0] != '{' || !utf8.ValidString(line) {
		return fields, malformed(line)
	}
	if skipNested(line, 0, 1, &fields) != len(line) {
		return fields, malformed(line)
	}
	return fields, nil
}

// appendMembers appends those of a list or an object.
func (v value) appendMembers(members []member) []member {
	skipNested(v.json, 0, 1, &members)
	return members
}

func malformed(line string) error {
	const maxShownBytes = 80
	if len(line) > maxShownBytes {
		line = strings.ToValidUTF8(line[:maxShownBytes], "") + "…"
	}
	return fmt.Errorf("a result row is not a compact JSON object: %s", Printable(line))
}

// skipNested returns the end of the list or object that opens at i. It collects the members if
// given somewhere to put them.
func skipNested(s string, i, depth int, members *[]member) int {
	if depth > maxDepth {
		return broken
	}
	isObject, closer := s[i] == '{', byte(']')
	if isObject {
		closer = '}'
	}
	i++
	if at(s, i) == closer {
		return i + 1
	}
	for {
		var m member
		if isObject {
			end, escaped := skipString(s, i)
			if at(s, end) != ':' {
				return broken
			}
			m.name, i = value{s[i:end], escaped}, end+1
		}
		end, escaped := skipValue(s, i, depth)
		next := at(s, end)
		if next != ',' && next != closer {
			return broken
		}
		if members != nil {
			m.value = value{s[i:end], escaped}
			*members = append(*members, m)
		}
		i = end + 1
		if next == closer {
			return i
		}
	}
}

func skipValue(s string, i, depth int) (end int, escaped bool) {
	switch at(s, i) {
	case '"':
		return skipString(s, i)
	case '{', '[':
		return skipNested(s, i, depth+1, nil), false
	case 'n':
		return skipWord(s, i, "null"), false
	case 't':
		return skipWord(s, i, "true"), false
	case 'f':
		return skipWord(s, i, "false"), false
	default:
		return skipNumber(s, i), false
	}
}

func skipString(s string, i int) (end int, escaped bool) {
	if at(s, i) != '"' {
		return broken, false
	}
	for i++; i < len(s); i++ {
		switch c := s[i]; {
		case c > '"' && c != '\\':
		case c == '"':
			return i + 1, escaped
		case c < ' ':
			return broken, false
		case c == '\\':
			if _, ok := codeUnit(s[i:]); !ok && strings.IndexByte(escapeLetters, at(s, i+1)) < 0 {
				return broken, false
			}
			escaped = true
			i++
		}
	}
	return broken, false
}

func skipWord(s string, i int, word string) int {
	if !strings.HasPrefix(s[i:], word) {
		return broken
	}
	return i + len(word)
}

func skipNumber(s string, i int) int {
	if at(s, i) == '-' {
		i++
	}
	if at(s, i) == '0' {
		i++
	} else {
		i = skipDigits(s, i)
	}
	if at(s, i) == '.' {
		i = skipDigits(s, i+1)
	}
	if at(s, i)|0x20 == 'e' {
		i++
		if at(s, i) == '+' || at(s, i) == '-' {
			i++
		}
		i = skipDigits(s, i)
	}
	return i
}

// skipDigits skips one digit or more.
func skipDigits(s string, i int) int {
	if !isDigit(at(s, i)) {
		return broken
	}
	for isDigit(at(s, i)) {
		i++
	}
	return i
}

// at returns s[i], or 0 if i is past the end or broken.
func at(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// What follows a backslash, and what each stands for.
const (
	escapeLetters  = `"\/bfnrt`
	escapeMeanings = "\"\\/\b\f\n\r\t"
)

// appendUnescaped writes the characters of a valid JSON string, given without its quotes.
func appendUnescaped(dst []byte, s string) []byte {
	const unitBytes = len(`\u0000`)
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return append(dst, s...)
		}
		dst, s = append(dst, s[:i]...), s[i:]
		r, ok := codeUnit(s)
		if !ok {
			dst, s = append(dst, escapeMeanings[strings.IndexByte(escapeLetters, s[1])]), s[2:]
			continue
		}
		s = s[unitBytes:]
		if utf16.IsSurrogate(r) {
			low, _ := codeUnit(s)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				s = s[unitBytes:]
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// codeUnit reads the \uXXXX that s starts with, if it does.
func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(unit), err == nil
}
