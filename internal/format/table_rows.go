package format

import (
	"errors"
	"math/bits"
	"strings"
)

var (
	errUnclosedQuote = errors.New("a cell opens a quote that is never closed")
	errStrayQuote    = errors.New(`text follows a cell's closing quote; inside quotes, a quote is written ""`)
)

// tableSyntax is how a table is cut into rows and cells.
//
// A quote at the start of a cell opens it, and the next quote that is not doubled closes it. If
// anything but spaces lies between that and the cell's end, the opening quote was a mistake: the
// row is bad, and ends with the line of that quote. So a row is judged alike by the splitter and
// by a decoder, which sees nothing past the chunk. Between tabs such a quote is text instead, since
// many writers of tab-separated text quote nothing.
type tableSyntax struct {
	separator string
	comment   string
}

// span is where a cell lies in its record, without its quotes.
type span struct {
	from, to int32
	escapes  escaping
}

type escaping uint8

const (
	noEscapes escaping = iota
	doubledQuotes
	backslashes
)

func spanOf(from, to int) span { return span{from: int32(from), to: int32(to)} }

func (c span) in(s string) string { return s[c.from:c.to] }

func (c span) isQuoted(s string) bool { return c.from > 0 && s[c.from-1] == '"' }

// tableRow is what a scan found.
type tableRow struct {
	// cells never grow past their capacity. Further ones are only counted.
	cells []span
	// filled counts the cells up to the last that is not blank, if that is beyond cells.
	filled int
	count  int
	err    error
	// open is the index of the quote that the text ended in, or -1.
	open int
}

func (r *tableRow) add(s string, cell span) {
	r.count++
	if len(r.cells) < cap(r.cells) {
		r.cells = append(r.cells, cell)
	} else if !isBlank(cell.in(s)) {
		r.filled = r.count
	}
}

func (r *tableRow) isEmpty(s string) bool {
	for _, cell := range r.cells {
		if !isBlank(cell.in(s)) {
			return false
		}
	}
	return r.filled == 0 && r.err == nil
}

// isPadded reports whether a space follows each separator, as in `a, "b", c`.
func (r *tableRow) isPadded(s string) (padded bool) {
	for _, cell := range r.cells[min(len(r.cells), 1):] {
		switch {
		case isBlank(cell.in(s)):
		case cell.isQuoted(s) && s[cell.from-2] == ' ', !cell.isQuoted(s) && s[cell.from] == ' ':
			padded = true
		default:
			return false
		}
	}
	return padded
}

// unpad leaves out the spaces around the cells that have no quotes.
func (r *tableRow) unpad(s string) {
	for i, cell := range r.cells {
		if !cell.isQuoted(s) {
			from := int(cell.to) - len(strings.TrimLeft(cell.in(s), " "))
			r.cells[i] = spanOf(from, from+len(strings.TrimRight(s[from:cell.to], " ")))
		}
	}
}

// next moves past the next row that is no comment and not empty, and returns its text and line.
func (t *tableSyntax) next(c *cursor, r *tableRow) (text string, line int64, ok bool) {
	for !c.done() {
		line = c.line
		end := c.lineEnd()
		if isComment(c.text[c.at:end], t.comment) {
			c.takeLine(end)
			continue
		}
		if c.hasQuoteBefore(end) || !t.scanPlain(c.text[c.at:], end-c.at, r) {
			rowEnd := c.at + t.scan(c.text[c.at:], r)
			if rowEnd > end {
				c.line += countLineEnds(c.text[end:rowEnd])
			}
			end = rowEnd
		}
		if text = c.takeLine(end); !r.isEmpty(text) {
			return text, line, true
		}
	}
	return "", 0, false
}

// scanPlain cuts the row s[:end], which has no quotes. It gathers the separators of 64 bytes in one
// word first, so that no branch depends on a cell's length. It declines what scan must do.
func (t *tableSyntax) scanPlain(s string, end int, r *tableRow) bool {
	const blockBytes = 64
	if len(t.separator) != 1 || end+blockBytes > len(s) {
		return false
	}
	separator, cells, n, from := t.separator[0], r.cells[:cap(r.cells)], 0, 0
	for at := 0; at < end; at += blockBytes {
		b := s[at : at+blockBytes]
		found := asBits(equalBytes(wordAt(b, 0), separator)) | asBits(equalBytes(wordAt(b, 8), separator))<<8 |
			asBits(equalBytes(wordAt(b, 16), separator))<<16 | asBits(equalBytes(wordAt(b, 24), separator))<<24
		if end-at > blockBytes/2 {
			found |= asBits(equalBytes(wordAt(b, 32), separator))<<32 | asBits(equalBytes(wordAt(b, 40), separator))<<40 |
				asBits(equalBytes(wordAt(b, 48), separator))<<48 | asBits(equalBytes(wordAt(b, 56), separator))<<56
		}
		for found &= 1<<uint(end-at) - 1; found != 0; found &= found - 1 {
			if n >= len(cells) {
				return false
			}
			to := at + bits.TrailingZeros64(found)
			cells[n] = spanOf(from, to)
			n, from = n+1, to+1
		}
	}
	if n >= len(cells) {
		return false
	}
	cells[n] = spanOf(from, end)
	r.cells, r.filled, r.err = r.cells[:n+1], 0, nil
	return true
}

// scan cuts the row that s starts with, and returns the index of its line end, or len(s).
func (t *tableSyntax) scan(s string, r *tableRow) int {
	r.cells, r.count, r.filled, r.err, r.open = r.cells[:0], 0, 0, nil, -1
	for i := 0; ; i += len(t.separator) {
		var cell span
		switch byteAt(s, i) {
		case '"':
			cell, i = t.quotedCell(s, i, r)
			if r.err != nil {
				return i
			}
		case ' ':
			cell, i = t.paddedCell(s, i)
		default:
			end := t.cellEnd(s, i)
			cell, i = spanOf(i, end), end
		}
		r.add(s, cell)
		if i == len(s) || isLineEnd(s[i]) {
			return i
		}
	}
}

// cellEnd returns the index of the first separator or line end from i on, or len(s).
func (t *tableSyntax) cellEnd(s string, i int) int {
	for first := t.separator[0]; i < len(s); {
		if i+wordBytes <= len(s) {
			w := wordAt(s, i)
			stops := equalBytes(w, first) | equalBytes(w, '\n') | equalBytes(w, '\r')
			i += firstOf(stops)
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

func (t *tableSyntax) endsCell(s string, i int) bool {
	if s[i] == t.separator[0] {
		return len(t.separator) == 1 || strings.HasPrefix(s[i:], t.separator)
	}
	return isLineEnd(s[i])
}

// paddedCell reads a cell that starts with a space. Quotes after the spaces count only if they
// hold all the rest of the cell, on one line, so they never decide where a row ends.
func (t *tableSyntax) paddedCell(s string, start int) (span, int) {
	if open := t.skipPadding(s, start); byteAt(s, open) == '"' {
		if cell, end, closed := t.closeQuote(s, open); closed && !strings.ContainsAny(cell.in(s), "\r\n") {
			return cell, end
		}
	}
	end := t.cellEnd(s, start)
	return spanOf(start, end), end
}

func (t *tableSyntax) skipPadding(s string, i int) int {
	for i < len(s) && s[i] == ' ' && t.separator != " " {
		i++
	}
	return i
}

// closeQuote returns what the quote at open holds, and whether the cell ends after that, at end.
// If no quote closes it, it holds the rest of s.
func (t *tableSyntax) closeQuote(s string, open int) (cell span, end int, closed bool) {
	escapes := noEscapes
	closing := indexFrom(s, open+1, '"')
	for closing+1 < len(s) && s[closing+1] == '"' {
		escapes, closing = doubledQuotes, indexFrom(s, closing+2, '"')
	}
	end = t.skipPadding(s, closing+1)
	return span{int32(open + 1), int32(closing), escapes}, end, end == len(s) || end < len(s) && t.endsCell(s, end)
}

// quotedCell reads the cell whose quote is at open, and returns where it ends, or where the row does
// if it is bad.
func (t *tableSyntax) quotedCell(s string, open int, r *tableRow) (span, int) {
	cell, end, closed := t.closeQuote(s, open)
	if closed {
		return cell, end
	}
	if end > len(s) || len(s)-end < len(t.separator) && strings.HasPrefix(t.separator, s[end:]) {
		r.open = open
	}
	switch {
	case t.separator == "\t":
		end = t.cellEnd(s, open)
		return spanOf(open, end), end
	case r.open >= 0 || strings.ContainsAny(cell.in(s), "\r\n"):
		r.err = errUnclosedQuote
	default:
		r.err = errStrayQuote
	}
	return span{}, lineEndFrom(s, open)
}
