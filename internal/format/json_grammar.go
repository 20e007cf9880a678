package format

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

// jsonScanner checks JSON's grammar, and builds the values that it is asked for. Its methods take a
// record of valid UTF-8 and an index, and return the index after what they read, or failed.
type jsonScanner struct {
	// err is why a method returned failed.
	err       error
	built     builder
	unescaped []byte
}

const failed = -1

func (j *jsonScanner) fail(err error) int {
	j.err = err
	return failed
}

func (j *jsonScanner) expected(what, s string, i int) int {
	if i >= len(s) {
		return j.fail(errors.New("invalid JSON: the record ends where " + what + " should follow"))
	}
	found, _ := utf8.DecodeRuneInString(s[i:])
	return j.fail(fmt.Errorf("invalid JSON at byte %d: expected %s, found %q", i+1, what, found))
}

// byteAt returns 0, which JSON allows nowhere, past the end of s.
func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// textStops returns a set whose first byte is w's first quote, backslash or control character.
func textStops(w uint64) uint64 {
	return ((w ^ lowBits*'"' - lowBits) | (w ^ lowBits*'\\' - lowBits) | (w - lowBits*' ')) &^ w & highBits
}

// plainTextEnd returns the index of the first quote, backslash or control character from i on, or len(s).
func plainTextEnd(s string, i int) int {
	for ; i+wordBytes <= len(s); i += wordBytes {
		if stops := textStops(wordAt(s, i)); stops != 0 {
			return i + firstOf(stops)
		}
	}
	return i + firstOf(textStops(paddedWordAt(s, i)))
}

// skipText passes the rest of a string, from a place inside it.
func (j *jsonScanner) skipText(s string, i int) int {
	for {
		switch i = plainTextEnd(s, i); byteAt(s, i) {
		case '"':
			return i + 1
		case '\\':
		default:
			return j.expected("a closing quote", s, i)
		}
		switch byteAt(s, i+1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if _, ok := hexRune(s[i:]); !ok {
				return j.expected("four hex digits", s, i+2)
			}
			i += len(`\u0000`)
		default:
			return j.expected("an escape", s, i+1)
		}
	}
}

// hexRune reads the \uXXXX that s starts with.
func hexRune(s string) (r rune, ok bool) {
	if len(s) < len(`\u0000`) || s[:2] != `\u` {
		return 0, false
	}
	for _, c := range []byte(s[2:6]) {
		switch {
		case isDigit(c):
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, false
		}
	}
	return r, true
}

// text reads the string whose quote is at i. Half a surrogate pair becomes U+FFFD.
func (j *jsonScanner) text(s string, i int) (string, int) {
	end := plainTextEnd(s, i+1)
	if byteAt(s, end) == '"' {
		return s[i+1 : end], end + 1
	}
	if end = j.skipText(s, end); end == failed {
		return "", failed
	}
	out, start := j.unescaped, len(j.unescaped)
	for rest := s[i+1 : end-1]; rest != ""; {
		n := indexFrom(rest, 0, '\\')
		out, rest = append(out, rest[:n]...), rest[n:]
		if rest == "" {
			break
		}
		r, isHex := hexRune(rest)
		if !isHex {
			out, rest = append(out, "\"\\/\b\f\n\r\t"[strings.IndexByte(`"\/bfnrt`, rest[1])]), rest[2:]
			continue
		}
		rest = rest[len(`\u0000`):]
		if low, ok := hexRune(rest); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			r, rest = utf16.DecodeRune(r, low), rest[len(`\u0000`):]
		}
		out = utf8.AppendRune(out, r)
	}
	j.unescaped = out
	return record.Borrow(out[start:]), end
}

func digitsEnd(s string, i int) int {
	for ; i+wordBytes <= len(s); i += wordBytes {
		if stops := nonDigits(wordAt(s, i)); stops != 0 {
			return i + firstOf(stops)
		}
	}
	return i + firstOf(nonDigits(paddedWordAt(s, i)))
}

func (j *jsonScanner) skipNumber(s string, i int) int {
	if s[i] == '-' {
		i++
	}
	end := digitsEnd(s, i)
	if end == i {
		return j.expected("a digit", s, i)
	}
	if s[i] == '0' && end > i+1 {
		return j.expected("a number with no leading zero", s, i)
	}
	if byteAt(s, end) == '.' {
		if i, end = end+1, digitsEnd(s, end+1); end == i {
			return j.expected("a digit", s, i)
		}
	}
	if byteAt(s, end)|0x20 == 'e' {
		if i = end + 1; byteAt(s, i) == '-' || byteAt(s, i) == '+' {
			i++
		}
		if end = digitsEnd(s, i); end == i {
			return j.expected("a digit", s, i)
		}
	}
	return end
}

// scalar reads a value that is no list and no object.
func (j *jsonScanner) scalar(s string, i int) (record.Value, int) {
	switch c := byteAt(s, i); {
	case c == '"':
		text, end := j.text(s, i)
		return record.TextOf(text), end
	case isDigit(c) || c == '-':
		end := j.skipNumber(s, i)
		if end == failed {
			return record.Value{}, failed
		}
		v, ok := record.ParseNumber(s[i:end], '.')
		if !ok {
			return v, j.fail(errors.New("the number at byte " + strconv.Itoa(i+1) + " is past the limit of " +
				strconv.Itoa(record.MaxNumberDigits) + " digits or powers of ten"))
		}
		return v, end
	case strings.HasPrefix(s[i:], "true"):
		return record.BoolOf(true), i + len("true")
	case strings.HasPrefix(s[i:], "false"):
		return record.BoolOf(false), i + len("false")
	case strings.HasPrefix(s[i:], "null"):
		return record.NullValue(), i + len("null")
	}
	return record.Value{}, j.expected("a value", s, i)
}

// nextMember passes the bracket or comma before a member of a list or an object. If closer comes
// instead, it passes that and returns false, as it does on failure.
func (j *jsonScanner) nextMember(s string, i int, first bool, closer byte) (_ int, more bool) {
	if first {
		if i = skipSpace(s, i+1); byteAt(s, i) == closer {
			return i + 1, false
		}
		return i, true
	}
	if i == failed {
		return failed, false
	}
	switch i = skipSpace(s, i); byteAt(s, i) {
	case ',':
		return skipSpace(s, i+1), true
	case closer:
		return i + 1, false
	}
	return j.expected("',' or '"+string(closer)+"'", s, i), false
}

// fieldName reads a name and its colon, and returns where the value starts.
func (j *jsonScanner) fieldName(s string, i int) (string, int) {
	if byteAt(s, i) != '"' {
		return "", j.expected("a field name in quotes", s, i)
	}
	name, i := j.text(s, i)
	if i == failed {
		return "", failed
	}
	if i = skipSpace(s, i); byteAt(s, i) != ':' {
		return "", j.expected("':'", s, i)
	}
	return name, skipSpace(s, i+1)
}

// skip checks a value that lies inside depth lists and objects.
func (j *jsonScanner) skip(s string, i, depth int) int {
	c := byteAt(s, i)
	switch {
	case c == '"':
		return j.skipText(s, i+1)
	case isDigit(c) || c == '-':
		return j.skipNumber(s, i)
	case c != '{' && c != '[':
		_, i = j.scalar(s, i)
		return i
	case depth >= record.MaxDepth:
		return j.fail(errTooDeep)
	}
	closer := closerOf(c)
	i, more := j.nextMember(s, i, true, closer)
	for more {
		if c == '{' {
			if _, i = j.fieldName(s, i); i == failed {
				break
			}
		}
		i, more = j.nextMember(s, j.skip(s, i, depth+1), false, closer)
	}
	return i
}

func closerOf(bracket byte) byte { return bracket + ('}' - '{') }

// value reads any value that lies inside depth lists and objects.
func (j *jsonScanner) value(s string, i, depth int) (record.Value, int) {
	if c := byteAt(s, i); c != '{' && c != '[' {
		return j.scalar(s, i)
	}
	start := len(j.built.out)
	if i = j.build(s, i, depth); i == failed {
		return record.Value{}, failed
	}
	return j.built.since(start), i
}

// build encodes a value.
func (j *jsonScanner) build(s string, i, depth int) int {
	c := byteAt(s, i)
	if c != '{' && c != '[' {
		v, end := j.scalar(s, i)
		j.built.add(v)
		return end
	}
	if depth >= record.MaxDepth {
		return j.fail(errTooDeep)
	}
	i, more := j.nextMember(s, i, true, closerOf(c))
	if c == '[' {
		for j.built.beginList(); more; {
			i, more = j.nextMember(s, j.build(s, i, depth+1), false, ']')
		}
		j.built.endList()
		return i
	}
	object := j.built.beginObject()
	for more {
		var name string
		if name, i = j.fieldName(s, i); i == failed {
			return failed
		}
		j.built.name(name)
		i, more = j.nextMember(s, j.build(s, i, depth+1), false, '}')
	}
	if i != failed {
		j.built.endObject(object)
	}
	return i
}
