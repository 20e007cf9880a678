package format

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

var errRepeatedHeader = errors.New("the row repeats the header; give the files one by one, or set on_error to skip")

// tableReader decodes the rows of one table.
type tableReader struct {
	*columns
	dialect Dialect
	syntax  tableSyntax
	// row is the last that syntax found.
	row tableRow
	// headerIsDistinct says that a row of data is not expected to equal the header.
	headerIsDistinct bool
}

func newTableReader(d Dialect, o *Options) *tableReader {
	t := &tableReader{
		columns: bindColumns(d.Header, o, nil),
		dialect: d,
		syntax:  tableSyntax{separator: string(cmp.Or(d.Separator, ',')), comment: o.Comment},
		row:     tableRow{cells: make([]span, 0, len(d.Header))},
	}
	t.dialect.Header = slices.Clone(d.Header)
	header := sampledRow{cells: d.Header}
	t.headerIsDistinct = header.count(isFilled) > 1 && header.count(isNumber) == 0
	t.cells.marks = marksOf(d)
	return t
}

func (t *tableReader) reads(d Dialect) bool {
	own := &t.dialect
	return d.Separator == own.Separator && d.Decimal == own.Decimal && d.MixedMarks == own.MixedMarks &&
		d.Padded == own.Padded && slices.Equal(d.Header, own.Header)
}

func (t *tableReader) decode(s string, row []record.Value) error {
	switch {
	case t.row.err != nil:
		return t.row.err
	case t.row.filled > 0 && len(t.all) == 1:
		return fmt.Errorf("the row has %d cells, but the table has 1 column; if %q is part of the cell, "+
			"set input.separator to another character", t.row.filled, t.syntax.separator)
	case t.row.filled > 0:
		return fmt.Errorf("the row has %d cells, but the table has %d columns; a cell that holds %q needs quotes, "+
			"as does a number with that as its decimal mark", t.row.filled, len(t.all), t.syntax.separator)
	case t.repeatsHeader(s):
		return errRepeatedHeader
	case t.dialect.Padded:
		t.row.unpad(s)
	}
	return t.columns.decode(s, t.row.cells, row)
}

func (t *tableReader) repeatsHeader(s string) bool {
	header, cells := t.dialect.Header, t.row.cells
	if !t.headerIsDistinct || len(cells) != len(header) {
		return false
	}
	for i := len(cells) - 1; i > 0; i-- {
		if cell := cells[i].in(s); len(cell) < len(header[i]) || strings.TrimSpace(cell) != header[i] {
			return false
		}
	}
	// Behind a byte-order mark, a cell's quotes are part of its text.
	return strings.Trim(cells[0].in(s), "\uFEFF\" ") == header[0]
}
