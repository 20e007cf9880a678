package format

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/record"
)

// logfmtReader reads lines of key=value pairs. A value is a cell, and a key alone is true.
type logfmtReader struct {
	projection *record.Projection
	types      map[string]record.Kind
	cells      cellReader
	built      builder
	unescaped  []byte
}

func newLogfmtReader(o *Options) *logfmtReader {
	return &logfmtReader{projection: o.projection(), types: o.Types, cells: newCellReader(o)}
}

func (r *logfmtReader) decode(s string, row []record.Value) error {
	r.built.reset()
	object, hasPair := r.built.beginObject(), false
	for i := skipSpace(s, 0); i < len(s); i = skipSpace(s, i) {
		start := i
		for i < len(s) && !isSpace(s[i]) && s[i] != '=' && s[i] != '"' {
			i++
		}
		if i == start || byteAt(s, i) == '"' {
			return fmt.Errorf("invalid logfmt at byte %d: expected a key, found %q", i+1, s[i])
		}
		key, cell, escaped := s[start:i], "true", false
		if byteAt(s, i) == '=' {
			if cell, i, escaped = logfmtValue(s, i+1); i > len(s) {
				return fmt.Errorf("invalid logfmt: the value of %q lacks its closing quote", key)
			}
			hasPair = true
		}
		if readsField(r.projection, key) {
			if err := r.add(key, cell, escaped); err != nil {
				return fieldError(key, err)
			}
		}
	}
	if !hasPair {
		return errors.New("invalid logfmt: the line has no key=value")
	}
	r.built.endObject(object)
	project(r.projection, r.built.since(0), row)
	return nil
}

// logfmtValue reads the value at i. If its quote is not closed, end is past the end of s.
func logfmtValue(s string, i int) (cell string, end int, escaped bool) {
	if byteAt(s, i) == '"' {
		end, escaped = closingQuote(s, i+1)
		return s[i+1 : end], end + 1, escaped
	}
	for end = i; end < len(s) && !isSpace(s[end]); {
		end++
	}
	return s[i:end], end, false
}

func (r *logfmtReader) add(key, cell string, escaped bool) error {
	if escaped {
		if cell = r.unescape(cell); !utf8.ValidString(cell) {
			return errors.New("its escapes do not spell text in the UTF-8 encoding")
		}
	}
	v, err := r.cells.value(cell, r.types[key])
	r.built.name(key)
	r.built.add(v)
	return err
}

// unescape reads the escapes of Go, in which most loggers write. Any other backslash is text.
func (r *logfmtReader) unescape(s string) string {
	out := r.unescaped[:0]
	for s != "" {
		n := indexFrom(s, 0, '\\')
		out, s = append(out, s[:n]...), s[n:]
		if s == "" {
			break
		}
		switch c, multibyte, rest, err := strconv.UnquoteChar(s, '"'); {
		case err != nil:
			out, s = append(out, '\\'), s[1:]
		case multibyte:
			out, s = utf8.AppendRune(out, c), rest
		default:
			out, s = append(out, byte(c)), rest
		}
	}
	r.unescaped = out
	return record.Borrow(out)
}
