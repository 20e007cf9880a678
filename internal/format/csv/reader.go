package csv

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
)

var errRepeatedHeader = errors.New("the row repeats the header; give the files one by one, or set on_error to skip")

// reader decodes the rows of tables. Its columns are those of the last chunk.
type reader struct {
	*format.Columns
	options *format.Options
	dialect format.Dialect
	data    []byte
	cursor  format.Cursor
	syntax  syntax
	// row is the last that syntax found.
	row scannedRow
	// headerIsDistinct says that a row of data is not expected to equal the header.
	headerIsDistinct bool
	// escapeAt is what nextEscape last returned, which spares most rows a search.
	escapeAt int
	// bulk is nil until the first Peek with these columns.
	bulk *bulk
}

func newReader(o *format.Options) format.Reader { return &reader{options: o} }

func (t *reader) Reset(c *format.Chunk) {
	if t.Columns == nil || !t.reads(c.Dialect) {
		t.bind(c.Dialect)
	}
	t.data, t.cursor, t.escapeAt = c.Data, format.CursorAt(record.Borrow(c.Data), c.Line), -1
}

func (t *reader) bind(d format.Dialect) {
	t.Columns = format.BindColumns(d.Header, t.options, nil)
	t.Cells.Marks, t.Escape = marksOf(d), t.options.Escape
	t.dialect = d
	t.dialect.Header = slices.Clone(d.Header)
	t.syntax = newSyntax(cmp.Or(d.Separator, ','), len(d.Header), t.options)
	t.row, t.bulk = t.syntax.newRow(), nil
	header := sampledRow{cells: d.Header}
	t.headerIsDistinct = header.count(isFilled) > 1 && header.count(isNumber) == 0
}

func (t *reader) reads(d format.Dialect) bool {
	own := &t.dialect
	return d.Separator == own.Separator && d.Decimal == own.Decimal && d.MixedMarks == own.MixedMarks &&
		d.Padded == own.Padded && slices.Equal(d.Header, own.Header)
}

func (t *reader) Scan() (format.Raw, bool) {
	text, line, found := t.syntax.next(&t.cursor, &t.row)
	return format.Raw{Text: text, From: t.cursor.Taken, Line: line}, found
}

func (*reader) Save(d format.Dialect) format.Dialect { return d }

func (t *reader) Decode(s string, row []record.Value) error {
	hasEscape := t.escapeAt < t.cursor.At && t.nextEscape(t.cursor.Taken) < t.cursor.At
	switch {
	case hasEscape && t.Escape == 0 && t.needsEscape(s):
		return errEscapedQuote
	case t.row.err != nil:
		return t.row.err
	case t.row.filled > 0 && len(t.All) == 1:
		return fmt.Errorf("the row has %d cells, but the table has 1 column; if %q is part of the cell, "+
			"set input.separator to another character", t.row.filled, t.syntax.separator)
	case t.row.filled > 0:
		return fmt.Errorf("the row has %d cells, but the table has %d columns; a cell that holds %q needs quotes, "+
			"as does a number with that as its decimal mark", t.row.filled, len(t.All), t.syntax.separator)
	case t.repeatsHeader(s):
		return errRepeatedHeader
	case t.dialect.Padded:
		t.row.unpad(s)
	}
	if hasEscape && t.Escape != 0 {
		t.row.markEscapes(s)
	}
	return t.Fill(s, t.row.cells, row)
}

// nextEscape returns the index of the first escape, or else backslash, from i on, or the chunk's length. i must never go back.
func (t *reader) nextEscape(i int) int {
	if t.escapeAt < i {
		t.escapeAt = format.IndexFrom(t.cursor.Text, i, cmp.Or(t.Escape, '\\'))
	}
	return t.escapeAt
}

func (t *reader) repeatsHeader(s string) bool {
	header, cells := t.dialect.Header, t.row.cells
	if !t.headerIsDistinct || len(cells) != len(header) {
		return false
	}
	for i := len(cells) - 1; i > 0; i-- {
		if cell := cells[i].In(s); len(cell) < len(header[i]) || strings.TrimSpace(cell) != header[i] {
			return false
		}
	}
	// Behind a byte-order mark, a cell's quotes are part of its text.
	return strings.Trim(cells[0].In(s), "\uFEFF\" ") == header[0]
}
