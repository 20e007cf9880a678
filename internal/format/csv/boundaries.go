package csv

import (
	"errors"
	"strings"

	"github.com/riffle/riffle/internal/format"
)

// boundaries implements format.Boundaries for a table.
type boundaries struct{ *syntax }

func (t boundaries) FirstRecord(s string, ended bool) (end int, whole bool) {
	r := scannedRow{open: -1}
	if format.IsComment(s, t.comment) {
		end = format.LineEndFrom(s, 0)
	} else {
		end = t.scan(s, &r)
	}
	return end, ended || end < len(s) && r.open < 0
}

func (t boundaries) WholeRecords(s string) int {
	for at := t.lateRowStart(s); ; {
		quote := format.IndexFrom(s, at, '"')
		at += format.WholeLines(s[at:quote])
		if quote == len(s) {
			return at
		}
		end, whole := t.FirstRecord(s[at:], false)
		if !whole {
			return at
		}
		at += end + 1
	}
}

// lateRowStart returns a place near the end of s where a row starts, or 0, so that a table full of
// quotes need not be read from its start. A lone quote that starts no cell leaves the reader outside
// quotes, whatever came before: it closes a cell, or is text. If it is its line's last, a row follows.
func (t boundaries) lateRowStart(s string) int {
	const searchedBytes = 16 << 10
	firstQuote := format.IndexFrom(s, max(len(s)-searchedBytes, 0), '"')
	for end := format.WholeLines(s); end > firstQuote; {
		start := format.WholeLines(s[:end-1])
		before, _, found := format.CutLast(s[start:end], '"')
		if found && before != "" && !strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, t.separator) && before[len(before)-1] != t.escape {
			return end
		}
		end = start
	}
	return 0
}

func (t boundaries) Oversized(s string) (int, format.Skipper) {
	if format.IsComment(s, t.comment) {
		return 0, format.OneLine{}
	}
	return t.rowWithUnclosedQuote(s), &rowSkipper{separator: t.separator, escape: t.escape}
}

// rowWithUnclosedQuote judges a row that is still open at the record limit. If most lines after its
// open quote look like rows of the table, the quote is a mistake, and it returns the length of the
// row that ends with that quote's line. If not, the row is too large, and it returns 0.
func (t boundaries) rowWithUnclosedQuote(s string) int {
	var r scannedRow
	end := t.scan(s, &r)
	if r.open < 0 || end == len(s) {
		return 0
	}
	votes := 0
	for c := format.CursorAt(s[end:format.WholeLines(s)], 0); !c.Done(); {
		switch line := c.TakeLine(c.LineEnd()); {
		case format.IsBlank(line):
		case t.hasAllCells(line):
			votes++
		default:
			votes--
		}
	}
	if votes > 0 {
		return end + 1
	}
	return 0
}

// rowSkipper finds the end of a row that is too large to hold.
type rowSkipper struct {
	separator string
	escape    byte
	// escaped says that the last byte was an escape inside quotes.
	escaped bool
	state   cellState
	// matched is how many bytes of the separator were just seen.
	matched int
	// spansLines says that the open quote has taken in a line end.
	spansLines bool
}

type cellState uint8

const (
	atCellStart cellState = iota
	inPlainCell
	inQuotes
	afterQuote
	afterQuoteAndSpace
)

var errLongUnclosedQuote = errors.New("a cell opens a quote that is never closed, and what follows it does not look like rows")

func (k *rowSkipper) Skip(piece string) (int, bool, error) {
	for i := 0; i < len(piece); i++ {
		if k.state == inQuotes && k.escape != 0 {
			k.skipInQuotes(piece[i])
			continue
		}
		if k.state == inQuotes {
			quote := format.IndexFrom(piece, i, '"')
			k.spansLines = k.spansLines || format.LineEndFrom(piece[:quote], i) < quote
			if i = quote; i < len(piece) {
				k.state = afterQuote
			}
			continue
		}
		c := piece[i]
		if c != k.separator[k.matched] {
			k.matched = 0
		}
		switch {
		case format.IsLineEnd(c):
			return i + 1, true, nil
		case c == k.separator[k.matched]:
			k.matched++
			if k.matched == len(k.separator) {
				k.state, k.matched, k.spansLines = atCellStart, 0, false
			} else if k.state == atCellStart {
				k.state = inPlainCell
			}
		case c == '"' && (k.state == atCellStart || k.state == afterQuote):
			k.state = inQuotes
		case c == ' ' && k.state >= afterQuote:
			k.state = afterQuoteAndSpace
		case k.spansLines:
			return i, false, errLongUnclosedQuote
		default:
			k.state = inPlainCell
		}
	}
	return len(piece), false, nil
}

func (k *rowSkipper) skipInQuotes(c byte) {
	if c == '"' && !k.escaped {
		k.state = afterQuote
	}
	k.escaped = c == k.escape && !k.escaped
	k.spansLines = k.spansLines || format.IsLineEnd(c)
}

func (k *rowSkipper) CutOff() error {
	if k.state == inQuotes && k.spansLines {
		return errLongUnclosedQuote
	}
	return nil
}
