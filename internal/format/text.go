package format

import (
	"errors"
	"regexp"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

var errNoMatch = errors.New("the line does not match input.pattern")

// textFields returns the field names of text: a pattern's named groups, once each, or "line".
func textFields(pattern *regexp.Regexp) []string {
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

func newTextReader(o *Options) reader {
	names := textFields(o.Pattern)
	if o.Pattern == nil {
		r := &lineReader{bindColumns(names, o, []record.Kind{record.Text})}
		r.cells.keepsEmpty = true
		return r
	}
	r := &patternReader{columns: bindColumns(names, o, nil), pattern: o.Pattern, spans: make([]span, len(names))}
	for _, name := range o.Pattern.SubexpNames() {
		r.columnOfGroup = append(r.columnOfGroup, slices.Index(names, name))
	}
	return r
}

// lineReader gives each line as text, whatever it spells.
type lineReader struct{ *columns }

func (r *lineReader) decode(line string, row []record.Value) error {
	return r.columns.decode(line, []span{spanOf(0, len(line))}, row)
}

// patternReader gives a pattern's named groups as cells. Of several with one name, the last that
// took part in the match counts.
type patternReader struct {
	*columns
	pattern *regexp.Regexp
	// columnOfGroup is -1 for a group with no name.
	columnOfGroup []int
	spans         []span
}

func (r *patternReader) decode(line string, row []record.Value) error {
	match := r.pattern.FindStringSubmatchIndex(line)
	if match == nil {
		return errNoMatch
	}
	clear(r.spans)
	for group, column := range r.columnOfGroup {
		if column >= 0 && match[2*group] >= 0 {
			r.spans[column] = spanOf(match[2*group], match[2*group+1])
		}
	}
	return r.columns.decode(line, r.spans, row)
}
