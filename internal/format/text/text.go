// Package text is the format text.
package text

import (
	"errors"
	"regexp"
	"slices"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

var errNoMatch = errors.New("the line does not match input.pattern")

// Format describes text.
func Format() format.Description {
	return format.Description{
		Name: format.Text, Doc: "Lines, as the field `line` or as the named groups of `pattern`.",
		Extensions: []string{".txt", ".text", ".log"},
		Split:      split,
		NewReader:  newReader,
	}
}

func split(s *format.Source) (format.Cutter, error) {
	origin := format.FromFormat
	if s.Options.Pattern == nil {
		origin = format.FromPlainLines
	}
	err := s.Mismatch(fieldNames(s.Options.Pattern), origin)
	if s.Options.FirstLine != nil {
		return s.Multiline(), err
	}
	return s.Lines(), err
}

// fieldNames returns the field names of text: a pattern's named groups, once each, or "line".
func fieldNames(pattern *regexp.Regexp) []string {
	if pattern == nil {
		return []string{"line"}
	}
	var names []string
	for _, name := range pattern.SubexpNames() {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func newReader(o *format.Options) format.Reader {
	if o.FirstLine != nil {
		return newMultilineReader(o)
	}
	names := fieldNames(o.Pattern)
	if o.Pattern == nil {
		r := &lineReader{format.LineScanner{Comment: o.Comment, KeepsBlank: true}, format.BindColumns(names, o, []record.Kind{record.Text})}
		r.Cells.KeepsEmpty = true
		return r
	}
	r := &patternReader{LineScanner: format.LineScanner{Comment: o.Comment},
		Columns: format.BindColumns(names, o, nil), pattern: o.Pattern, spans: make([]format.Span, len(names))}
	for _, name := range o.Pattern.SubexpNames() {
		r.columnOfGroup = append(r.columnOfGroup, slices.Index(names, name))
	}
	return r
}

// lineReader gives each line as text, whatever it spells.
type lineReader struct {
	format.LineScanner
	*format.Columns
}

func (r *lineReader) Decode(line string, row []record.Value) error {
	return r.Fill(line, []format.Span{format.SpanOf(0, len(line))}, row)
}

// patternReader gives a pattern's named groups as cells. Of several with one name, the last that
// took part in the match counts.
type patternReader struct {
	format.LineScanner
	*format.Columns
	pattern *regexp.Regexp
	// columnOfGroup is -1 for a group with no name.
	columnOfGroup []int
	spans         []format.Span
}

func (r *patternReader) Decode(line string, row []record.Value) error {
	match := r.pattern.FindStringSubmatchIndex(line)
	if match == nil {
		return errNoMatch
	}
	clear(r.spans)
	for group, column := range r.columnOfGroup {
		if column >= 0 && match[2*group] >= 0 {
			r.spans[column] = format.SpanOf(match[2*group], match[2*group+1])
		}
	}
	return r.Fill(line, r.spans, row)
}
