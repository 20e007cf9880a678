package csv

import (
	"errors"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

var errEscapedQuote = errors.New(`the row holds \"; if that stands for a quote, set input.escape to '\'`)

// markEscapes has the cells without quotes unescaped too.
func (r *scannedRow) markEscapes(s string) {
	for i, cell := range r.cells {
		if !isQuoted(cell, s) {
			r.cells[i].Escapes = format.Backslashes
		}
	}
}

// needsEscape reports whether a row that was cut with no escape was written with one. A path in
// quotes may end in a backslash, and a cell of JSON holds \" among plain quotes; neither counts.
func (t *reader) needsEscape(s string) bool {
	if !strings.Contains(s, `\"`) {
		return false
	}
	if t.row.err != nil || t.row.filled > 0 {
		return true
	}
	readsAll, isShort := t.options.Projected().Whole != record.NoSlot, len(t.row.cells) < len(t.All)
	for i, cell := range t.row.cells {
		text := cell.In(s)
		if isQuoted(cell, s) {
			if isShort && strings.HasSuffix(text, `\`) {
				return true
			}
		} else if (readsAll || t.All[i].Named) && escapesItsQuotes(text) {
			return true
		}
	}
	return false
}

// escapesItsQuotes reports whether a cell holds quotes, and a backslash before each but those around it.
func escapesItsQuotes(cell string) bool {
	if inner, quoted := strings.CutPrefix(strings.Trim(cell, " "), `"`); quoted {
		cell = strings.TrimSuffix(inner, `"`)
	}
	escaped := strings.Count(cell, `\"`)
	return escaped > 0 && escaped == strings.Count(cell, `"`)
}
