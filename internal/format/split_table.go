package format

import (
	"errors"
	"strings"
)

// firstRow returns the index of the line end that closes the first row of s, and whether the rest
// of the source could not change that.
func (t *tableSyntax) firstRow(s string, ended bool) (end int, whole bool) {
	r := tableRow{open: -1}
	if isComment(s, t.comment) {
		end = lineEndFrom(s, 0)
	} else {
		end = t.scan(s, &r)
	}
	return end, ended || end < len(s) && r.open < 0
}

// wholeRows returns the length of the whole rows that s starts with.
func (t *tableSyntax) wholeRows(s string) int {
	for at := t.lateRowStart(s); ; {
		quote := indexFrom(s, at, '"')
		at += wholeLines(s[at:quote])
		if quote == len(s) {
			return at
		}
		end, whole := t.firstRow(s[at:], false)
		if !whole {
			return at
		}
		at += end + 1
	}
}

// lateRowStart returns a place near the end of s where a row starts, or 0, so that a table full of
// quotes need not be read from its start. A lone quote that starts no cell leaves the reader outside
// quotes, whatever came before: it closes a cell, or is text. If it is its line's last, a row follows.
func (t *tableSyntax) lateRowStart(s string) int {
	const searchedBytes = 16 << 10
	firstQuote := indexFrom(s, max(len(s)-searchedBytes, 0), '"')
	for end := wholeLines(s); end > firstQuote; {
		start := wholeLines(s[:end-1])
		before, _, found := cutLast(s[start:end], '"')
		if found && before != "" && !strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, t.separator) {
			return end
		}
		end = start
	}
	return 0
}

func cutLast(s string, c byte) (before, after string, found bool) {
	if i := strings.LastIndexByte(s, c); i >= 0 {
		return s[:i], s[i+1:], true
	}
	return s, "", false
}

// rowWithUnclosedQuote judges a row that is still open at the record limit. If most lines after its
// open quote look like rows of the table, the quote is a mistake, and it returns the length of the
// row that ends with that quote's line. If not, the row is too large, and it returns 0.
func (t *tableSyntax) rowWithUnclosedQuote(s string, columns int) int {
	var r tableRow
	end := t.scan(s, &r)
	if r.open < 0 || end == len(s) || isComment(s, t.comment) {
		return 0
	}
	lead := 0
	for c := cursorAt(s[end:wholeLines(s)], 0); !c.done(); {
		switch line := c.takeLine(c.lineEnd()); {
		case isBlank(line):
		case strings.Count(line, t.separator) == columns-1:
			lead++
		default:
			lead--
		}
	}
	if lead > 0 {
		return end + 1
	}
	return 0
}

// rowSkipper finds the end of a row that is too large to hold.
type rowSkipper struct {
	separator string
	state     cellState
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

func newRowSkipper(t *tableSyntax, start string) skipper {
	if isComment(start, t.comment) {
		return lineSkipper{}
	}
	return &rowSkipper{separator: t.separator}
}

func (k *rowSkipper) skip(piece string) (int, bool, error) {
	for i := 0; i < len(piece); i++ {
		if k.state == inQuotes {
			quote := indexFrom(piece, i, '"')
			k.spansLines = k.spansLines || lineEndFrom(piece[:quote], i) < quote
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
		case isLineEnd(c):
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

func (k *rowSkipper) cutOff() error {
	if k.state == inQuotes && k.spansLines {
		return errLongUnclosedQuote
	}
	return nil
}
