package csv

import (
	"cmp"
	"errors"
	"math/bits"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/simd"
)

var (
	errUnclosedQuote = errors.New("a cell opens a quote that is never closed")
	errStrayQuote    = errors.New(`text follows a cell's closing quote; inside quotes, a quote is written ""`)
)

// syntax is how a table is cut into rows and cells.
//
// A quote at the start of a cell opens it, and the next quote that is not doubled closes it. If
// anything but spaces lies between that and the cell's end, the opening quote was a mistake: the
// row is bad, and ends with the line of that quote. So a row is judged alike by the splitter and
// by a decoder, which sees nothing past the chunk. Between tabs such a quote is text instead, since
// many writers of tab-separated text quote nothing. So is a quote that would join lines or cells
// which are whole rows without it.
type syntax struct {
	separator string
	comment   string
	// escape, unless it is 0, makes text of a quote or an escape that follows it.
	escape byte
	// columns is 0 until the header is known.
	columns int
}

func newSyntax(separator rune, columns int, o *format.Options) syntax {
	return syntax{separator: string(separator), comment: o.Comment, escape: o.Escape, columns: columns}
}

// newRow returns room for the cells of one row.
func (t *syntax) newRow() scannedRow { return scannedRow{cells: make([]format.Span, 0, t.columns)} }

// trimmedCells returns the text of a row's cells.
func (t *syntax) trimmedCells(s string, r *scannedRow) []string {
	cells := make([]string, len(r.cells))
	for i, cell := range r.cells {
		cells[i] = strings.TrimSpace(cell.In(s))
		if cell.Escapes != format.NoEscapes || t.escape != 0 {
			cells[i] = string(format.AppendUnescaped(nil, cells[i], cmp.Or(cell.Escapes, format.Backslashes), t.escape))
		}
	}
	return cells
}

func isQuoted(c format.Span, s string) bool { return c.From > 0 && s[c.From-1] == '"' }

// scannedRow is what a scan found.
type scannedRow struct {
	// cells never grow past their capacity. Further ones are only counted.
	cells []format.Span
	// filled counts the cells up to the last that is not blank, if that is beyond cells.
	filled int
	count  int
	err    error
	// open is the index of the quote that the text ended in, or -1.
	open int
	// firstLineEnd is 0 until a quote needs it, and firstLineFull says that this line has all its cells.
	firstLineEnd  int
	firstLineFull bool
}

func (r *scannedRow) add(s string, cell format.Span) {
	r.count++
	if len(r.cells) < cap(r.cells) {
		r.cells = append(r.cells, cell)
	} else if !format.IsBlank(cell.In(s)) {
		r.filled = r.count
	}
}

func (r *scannedRow) isEmpty(s string) bool {
	for _, cell := range r.cells {
		if !format.IsBlank(cell.In(s)) {
			return false
		}
	}
	return r.filled == 0 && r.err == nil
}

func (r *scannedRow) isOneQuotedCell(s string) bool {
	return len(r.cells) == 1 && isQuoted(r.cells[0], s)
}

// isPadded reports whether a space follows each separator, as in `a, "b", c`.
func (r *scannedRow) isPadded(s string) (padded bool) {
	for _, cell := range r.cells[min(len(r.cells), 1):] {
		switch {
		case format.IsBlank(cell.In(s)):
		case isQuoted(cell, s) && s[cell.From-2] == ' ', !isQuoted(cell, s) && s[cell.From] == ' ':
			padded = true
		default:
			return false
		}
	}
	return padded
}

// unpad leaves out the spaces around the cells that have no quotes.
func (r *scannedRow) unpad(s string) {
	for i, cell := range r.cells {
		if !isQuoted(cell, s) {
			r.cells[i] = format.SpanOf(format.Unpad(s, int(cell.From), int(cell.To)))
		}
	}
}

// next moves past the next row that is no comment and not empty, and returns its text and line.
func (t *syntax) next(c *format.Cursor, r *scannedRow) (text string, line int64, ok bool) {
	for !c.Done() {
		line = c.Line
		end := c.LineEnd()
		if format.IsComment(c.Text[c.At:end], t.comment) {
			c.TakeLine(end)
			continue
		}
		if c.HasQuoteBefore(end) || !t.scanPlain(c.Text[c.At:], end-c.At, r) {
			rowEnd := c.At + t.scan(c.Text[c.At:], r)
			if rowEnd > end {
				c.Line += format.CountLineEnds(c.Text[end:rowEnd])
			}
			end = rowEnd
		}
		if text = c.TakeLine(end); !r.isEmpty(text) || t.columns == 1 && r.isOneQuotedCell(text) {
			return text, line, true
		}
	}
	return "", 0, false
}

// scanPlain cuts the row s[:end], which has no quotes. It gathers the separators of 64 bytes in one
// word first, so that no branch depends on a cell's length. It declines what scan must do.
func (t *syntax) scanPlain(s string, end int, r *scannedRow) bool {
	const blockBytes = 64
	if len(t.separator) != 1 || end+blockBytes > len(s) {
		return false
	}
	separator, cells, n, from := t.separator[0], r.cells[:cap(r.cells)], 0, 0
	for at := 0; at < end; at += blockBytes {
		b := s[at : at+blockBytes]
		found := simd.EqualBits(format.WordAt(b, 0), separator) | simd.EqualBits(format.WordAt(b, 8), separator)<<8 |
			simd.EqualBits(format.WordAt(b, 16), separator)<<16 | simd.EqualBits(format.WordAt(b, 24), separator)<<24
		if end-at > blockBytes/2 {
			found |= simd.EqualBits(format.WordAt(b, 32), separator)<<32 | simd.EqualBits(format.WordAt(b, 40), separator)<<40 |
				simd.EqualBits(format.WordAt(b, 48), separator)<<48 | simd.EqualBits(format.WordAt(b, 56), separator)<<56
		}
		for found &= 1<<uint(end-at) - 1; found != 0; found &= found - 1 {
			if n >= len(cells) {
				return false
			}
			to := at + bits.TrailingZeros64(found)
			cells[n] = format.SpanOf(from, to)
			n, from = n+1, to+1
		}
	}
	if n >= len(cells) {
		return false
	}
	cells[n] = format.SpanOf(from, end)
	r.cells, r.filled, r.err = r.cells[:n+1], 0, nil
	return true
}

// scan cuts the row that s starts with, and returns the index of its line end, or len(s).
func (t *syntax) scan(s string, r *scannedRow) int {
	r.cells, r.count, r.filled, r.err, r.open, r.firstLineEnd = r.cells[:0], 0, 0, nil, -1, 0
	for i := 0; ; i += len(t.separator) {
		var cell format.Span
		switch format.ByteAt(s, i) {
		case '"':
			cell, i = t.quotedCell(s, i, r)
			if r.err != nil {
				return i
			}
		case ' ':
			cell, i = t.paddedCell(s, i)
		default:
			end := t.cellEnd(s, i)
			cell, i = format.SpanOf(i, end), end
		}
		r.add(s, cell)
		if i == len(s) || format.IsLineEnd(s[i]) {
			return i
		}
	}
}

// cellEnd returns the index of the first separator or line end from i on, or len(s).
func (t *syntax) cellEnd(s string, i int) int {
	for first := t.separator[0]; i < len(s); {
		if i+format.WordBytes <= len(s) {
			w := format.WordAt(s, i)
			stops := format.EqualBytes(w, first) | format.EqualBytes(w, '\n') | format.EqualBytes(w, '\r')
			i += format.FirstOf(stops)
			if stops == 0 {
				continue
			}
		}
		if t.endsCell(s, i) {
			break
		}
		i++
	}
	return i
}

func (t *syntax) endsCell(s string, i int) bool {
	if s[i] == t.separator[0] {
		return len(t.separator) == 1 || strings.HasPrefix(s[i:], t.separator)
	}
	return format.IsLineEnd(s[i])
}

// paddedCell reads a cell that starts with a space. Quotes after the spaces count only if they
// hold all the rest of the cell, on one line, so they never decide where a row ends.
func (t *syntax) paddedCell(s string, start int) (format.Span, int) {
	if open := t.skipPadding(s, start); format.ByteAt(s, open) == '"' {
		if cell, end, closed := t.closeQuote(s, open); closed && !strings.ContainsAny(cell.In(s), "\r\n") {
			return cell, end
		}
	}
	end := t.cellEnd(s, start)
	return format.SpanOf(start, end), end
}

func (t *syntax) skipPadding(s string, i int) int {
	for i < len(s) && s[i] == ' ' && t.separator != " " {
		i++
	}
	return i
}

// closeQuote returns what the quote at open holds, and whether the cell ends after that, at end.
// If no quote closes it, it holds the rest of s.
func (t *syntax) closeQuote(s string, open int) (cell format.Span, end int, closed bool) {
	escapes := format.NoEscapes
	closing := format.IndexFrom(s, open+1, '"')
	if t.escape != 0 {
		escapes, closing = format.DoubledQuotes, t.unescapedQuote(s, open+1)
	}
	for closing+1 < len(s) && s[closing+1] == '"' {
		escapes, closing = format.DoubledQuotes, t.unescapedQuote(s, closing+2)
	}
	end = t.skipPadding(s, closing+1)
	return format.Span{From: int32(open + 1), To: int32(closing), Escapes: escapes}, end, end == len(s) || end < len(s) && t.endsCell(s, end)
}

// unescapedQuote returns the index of the first quote from i on that is not escaped, or len(s).
func (t *syntax) unescapedQuote(s string, i int) int {
	if t.escape == 0 {
		return format.IndexFrom(s, i, '"')
	}
	for ; i < len(s) && s[i] != '"'; i++ {
		if s[i] == t.escape {
			i++
		}
	}
	return min(i, len(s))
}

// joinsWholeRows reports whether a quoted cell holds a tab or a line end, though each line that it
// touches has all its cells. The cell ends at end.
func (t *syntax) joinsWholeRows(s string, cell format.Span, end int, r *scannedRow) bool {
	if t.columns < 2 || strings.IndexByte(cell.In(s), '\t') < 0 {
		return false
	}
	if r.firstLineEnd == 0 {
		r.firstLineEnd = format.LineEndFrom(s, 0)
		r.firstLineFull = t.hasAllCells(s[:r.firstLineEnd])
	}
	if !r.firstLineFull || int(cell.From) > r.firstLineEnd {
		return false
	}
	for at := r.firstLineEnd; at < end; {
		lineEnd := format.LineEndFrom(s, at+1)
		if line := s[at+1 : lineEnd]; !format.IsBlank(line) && !t.hasAllCells(line) {
			return false
		}
		if at = lineEnd; at == len(s) {
			// More of this line may follow.
			r.open = int(cell.From) - 1
		}
	}
	return true
}

func (t *syntax) hasAllCells(line string) bool {
	return strings.Count(line, t.separator) == t.columns-1
}

// quotedCell reads the cell whose quote is at open, and returns where it ends, or where the row does
// if it is bad.
func (t *syntax) quotedCell(s string, open int, r *scannedRow) (format.Span, int) {
	cell, end, closed := t.closeQuote(s, open)
	if closed && (t.separator != "\t" || !t.joinsWholeRows(s, cell, end, r)) {
		return cell, end
	}
	if !closed && (end > len(s) || len(s)-end < len(t.separator) && strings.HasPrefix(t.separator, s[end:])) {
		r.open = open
	}
	switch {
	case t.separator == "\t":
		end = t.cellEnd(s, open)
		return format.SpanOf(open, end), end
	case r.open >= 0 || strings.ContainsAny(cell.In(s), "\r\n"):
		r.err = errUnclosedQuote
	default:
		r.err = errStrayQuote
	}
	return format.Span{}, format.LineEndFrom(s, open)
}
