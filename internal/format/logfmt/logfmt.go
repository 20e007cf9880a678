// Package logfmt is the format logfmt.
package logfmt

import (
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

// Format describes logfmt.
func Format() format.Description {
	return format.Description{
		Name: format.Logfmt, Doc: "Lines of key=value pairs.",
		Extensions: []string{".logfmt"},
		Split:      func(s *format.Source) (format.Cutter, error) { return s.Lines(), nil },
		NewReader:  newReader,
	}
}

// reader reads lines of key=value pairs. A value is a cell, and a key alone is true.
type reader struct {
	format.LineScanner
	projection *record.Projection
	types      map[string]record.Kind
	cells      format.CellReader
	built      format.Builder
	unescaped  []byte
}

func newReader(o *format.Options) format.Reader {
	return &reader{LineScanner: format.LineScanner{Comment: o.Comment},
		projection: o.Projected(), types: o.Types, cells: format.NewCellReader(o)}
}

func (r *reader) Decode(s string, row []record.Value) error {
	r.built.Reset()
	object, hasPair := r.built.BeginObject(), false
	var quotes singleQuotes
	for i := format.SkipSpace(s, 0); i < len(s); i = format.SkipSpace(s, i) {
		start := i
		for i < len(s) && !format.IsSpace(s[i]) && s[i] != '=' && s[i] != '"' {
			i++
		}
		if i == start || format.ByteAt(s, i) == '"' {
			return fmt.Errorf("invalid logfmt at byte %d: expected a key, found %q", i+1, s[i])
		}
		key, cell, escaped := s[start:i], "true", false
		if format.ByteAt(s, i) == '=' {
			if format.ByteAt(s, i+1) == '\'' {
				cell, i, escaped = quotes.valueAt(s, i+1, key)
			} else if cell, i, escaped = valueAt(s, i+1); i > len(s) {
				return errUnclosed(key)
			}
			hasPair = true
		} else if err := quotes.checkFlag(key); err != nil {
			return err
		}
		if format.ReadsField(r.projection, key) {
			if err := r.add(key, cell, escaped); err != nil {
				return format.FieldError(key, err)
			}
		}
	}
	if !hasPair {
		return errors.New("invalid logfmt: the line has no key=value")
	}
	r.built.EndObject(object)
	format.Project(r.projection, r.built.Since(0), row)
	return nil
}

// Names returns nil, since each record names its own fields.
func (*reader) Names() []string { return nil }

// valueAt reads the value at i. If its quote is not closed, end is past the end of s.
func valueAt(s string, i int) (cell string, end int, escaped bool) {
	if format.ByteAt(s, i) == '"' {
		end, escaped = format.ClosingQuote(s, i+1)
		return s[i+1 : end], end + 1, escaped
	}
	for end = i; end < len(s) && !format.IsSpace(s[end]); {
		end++
	}
	return s[i:end], end, false
}

func errUnclosed(key string) error {
	return fmt.Errorf("invalid logfmt: the value of %q lacks its closing quote", key)
}

func (r *reader) add(key, cell string, escaped bool) error {
	if escaped {
		if cell = r.unescape(cell); !utf8.ValidString(cell) {
			return errors.New("its escapes do not spell text in the UTF-8 encoding")
		}
	}
	v, err := r.cells.Value(cell, r.types[key])
	r.built.Name(key)
	r.built.Add(v)
	return err
}

// unescape reads the escapes of Go, in which most loggers write, and \'. Any other backslash is text.
func (r *reader) unescape(s string) string {
	out := r.unescaped[:0]
	for s != "" {
		n := format.IndexFrom(s, 0, '\\')
		out, s = append(out, s[:n]...), s[n:]
		if s == "" {
			break
		}
		switch c, multibyte, rest, err := strconv.UnquoteChar(s, '"'); {
		case format.ByteAt(s, 1) == '\'':
			out, s = append(out, '\''), s[2:]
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
