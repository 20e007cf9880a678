package json

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// parser checks JSON's grammar, and builds the values that it is asked for. Its methods take a
// record of valid UTF-8 and an index, and return the index after what they read, or failed.
type parser struct {
	// verbatim keeps a number that is past the limits, for printing.
	verbatim bool
	// err is why a method returned failed.
	err       error
	built     format.Builder
	unescaped []byte
}

const failed = -1

// reset starts on another record.
func (p *parser) reset() {
	p.built.Reset()
	p.unescaped = p.unescaped[:0]
}

func (p *parser) fail(err error) int {
	p.err = err
	return failed
}

func (p *parser) expected(what, s string, i int) int {
	if i >= len(s) {
		return p.fail(errors.New("invalid JSON: the record ends where " + what + " should follow"))
	}
	found, _ := utf8.DecodeRuneInString(s[i:])
	return p.fail(fmt.Errorf("invalid JSON at byte %d: expected %s, found %q%s", i+1, what, found, explain(s, i)))
}

// explain names what other languages write at i, and JSON lacks.
func explain(s string, i int) string {
	switch rest := s[i:]; {
	case strings.HasPrefix(rest, "NaN") || strings.HasPrefix(rest, "Infinity"):
		return "; JSON has no NaN or Infinity, and writes null for a missing number"
	case (rest[0] == '}' || rest[0] == ']') && strings.HasSuffix(strings.TrimSpace(s[:i]), ","):
		return "; JSON has no trailing comma"
	case startsComment(rest) || strings.HasPrefix(rest, "/*"):
		return "; a comment must start with // or #, on a line of its own between records"
	case rest[0] == '\'':
		return "; JSON has only double quotes"
	}
	return ""
}

// skipText passes the rest of a string, from a place inside it.
func (p *parser) skipText(s string, i int) int {
	for {
		switch i = format.PlainTextEnd(s, i); format.ByteAt(s, i) {
		case '"':
			return i + 1
		case '\\':
		default:
			return p.expected("a closing quote", s, i)
		}
		switch format.ByteAt(s, i+1) {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			i += 2
		case 'u':
			if _, ok := hexRune(s[i:]); !ok {
				return p.expected("four hex digits", s, i+2)
			}
			i += len(`\u0000`)
		default:
			return p.expected("an escape", s, i+1)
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
		case format.IsDigit(c):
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
func (p *parser) text(s string, i int) (string, int) {
	end := format.PlainTextEnd(s, i+1)
	if format.ByteAt(s, end) == '"' {
		return s[i+1 : end], end + 1
	}
	if end = p.skipText(s, end); end == failed {
		return "", failed
	}
	out, start := p.unescaped, len(p.unescaped)
	for rest := s[i+1 : end-1]; rest != ""; {
		n := format.IndexFrom(rest, 0, '\\')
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
	p.unescaped = out
	return record.Borrow(out[start:]), end
}

func (p *parser) skipNumber(s string, i int) int {
	if s[i] == '-' {
		i++
	}
	end := format.DigitsEnd(s, i)
	if end == i {
		return p.expected("a digit", s, i)
	}
	if s[i] == '0' && end > i+1 {
		return p.expected("a number with no leading zero", s, i)
	}
	if format.ByteAt(s, end) == '.' {
		if i, end = end+1, format.DigitsEnd(s, end+1); end == i {
			return p.expected("a digit", s, i)
		}
	}
	if format.ByteAt(s, end)|0x20 == 'e' {
		if i = end + 1; format.ByteAt(s, i) == '-' || format.ByteAt(s, i) == '+' {
			i++
		}
		if end = format.DigitsEnd(s, i); end == i {
			return p.expected("a digit", s, i)
		}
	}
	return end
}

// scalar reads a value that is no list and no object.
func (p *parser) scalar(s string, i int) (record.Value, int) {
	switch c := format.ByteAt(s, i); {
	case c == '"':
		text, end := p.text(s, i)
		return record.TextOf(text), end
	case format.IsDigit(c) || c == '-':
		end := p.skipNumber(s, i)
		if end == failed {
			return record.Value{}, failed
		}
		v, ok := record.ParseNumber(s[i:end], '.')
		if !ok && p.verbatim {
			return record.Verbatim(s[i:end]), end
		}
		if !ok {
			return v, p.fail(errors.New("the number at byte " + strconv.Itoa(i+1) + " is past the limit of " +
				strconv.Itoa(record.MaxNumberDigits) + " digits or powers of ten"))
		}
		return v.Typed(), end
	case strings.HasPrefix(s[i:], "true"):
		return record.BoolOf(true), i + len("true")
	case strings.HasPrefix(s[i:], "false"):
		return record.BoolOf(false), i + len("false")
	case strings.HasPrefix(s[i:], "null"):
		return record.NullValue(), i + len("null")
	}
	return record.Value{}, p.expected("a value", s, i)
}

// nextMember passes the bracket or comma before a member of a list or an object. If closer comes
// instead, it passes that and returns false, as it does on failure.
func (p *parser) nextMember(s string, i int, first bool, closer byte) (_ int, more bool) {
	if first {
		if i = format.SkipSpace(s, i+1); format.ByteAt(s, i) == closer {
			return i + 1, false
		}
		return i, true
	}
	if i == failed {
		return failed, false
	}
	switch i = format.SkipSpace(s, i); format.ByteAt(s, i) {
	case ',':
		return format.SkipSpace(s, i+1), true
	case closer:
		return i + 1, false
	}
	return p.expected("',' or '"+string(closer)+"'", s, i), false
}

// fieldName reads a name and its colon, and returns where the value starts.
func (p *parser) fieldName(s string, i int) (string, int) {
	if format.ByteAt(s, i) != '"' {
		return "", p.expected("a field name in quotes", s, i)
	}
	name, i := p.text(s, i)
	if i == failed {
		return "", failed
	}
	if i = format.SkipSpace(s, i); format.ByteAt(s, i) != ':' {
		return "", p.expected("':'", s, i)
	}
	return name, format.SkipSpace(s, i+1)
}

// skip checks a value that lies inside depth lists and objects.
func (p *parser) skip(s string, i, depth int) int {
	c := format.ByteAt(s, i)
	switch {
	case c == '"':
		return p.skipText(s, i+1)
	case format.IsDigit(c) || c == '-':
		return p.skipNumber(s, i)
	case c != '{' && c != '[':
		_, i = p.scalar(s, i)
		return i
	case depth >= record.MaxDepth:
		return p.fail(format.ErrTooDeep)
	}
	closer := closerOf(c)
	i, more := p.nextMember(s, i, true, closer)
	for more {
		if c == '{' {
			if _, i = p.fieldName(s, i); i == failed {
				break
			}
		}
		i, more = p.nextMember(s, p.skip(s, i, depth+1), false, closer)
	}
	return i
}

func closerOf(bracket byte) byte { return bracket + ('}' - '{') }

// value reads any value that lies inside depth lists and objects.
func (p *parser) value(s string, i, depth int) (record.Value, int) {
	if c := format.ByteAt(s, i); c != '{' && c != '[' {
		return p.scalar(s, i)
	}
	start := p.built.Len()
	if i = p.build(s, i, depth); i == failed {
		return record.Value{}, failed
	}
	return p.built.Since(start), i
}

// build encodes a value.
func (p *parser) build(s string, i, depth int) int {
	c := format.ByteAt(s, i)
	if c != '{' && c != '[' {
		v, end := p.scalar(s, i)
		p.built.Add(v)
		return end
	}
	if depth >= record.MaxDepth {
		return p.fail(format.ErrTooDeep)
	}
	i, more := p.nextMember(s, i, true, closerOf(c))
	if c == '[' {
		for p.built.BeginList(); more; {
			i, more = p.nextMember(s, p.build(s, i, depth+1), false, ']')
		}
		p.built.EndList()
		return i
	}
	object := p.built.BeginObject()
	for more {
		var name string
		if name, i = p.fieldName(s, i); i == failed {
			return failed
		}
		p.built.Name(name)
		i, more = p.nextMember(s, p.build(s, i, depth+1), false, '}')
	}
	if i != failed {
		p.built.EndObject(object)
	}
	return i
}
