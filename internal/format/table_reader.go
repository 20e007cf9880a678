package format

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// tableReader decodes the rows of one table.
type tableReader struct {
	*columns
	dialect Dialect
	syntax  tableSyntax
	// row is the last that syntax found.
	row tableRow
}

func newTableReader(d Dialect, o *Options) *tableReader {
	t := &tableReader{
		columns: bindColumns(d.Header, o, nil),
		dialect: d,
		syntax:  tableSyntax{separator: string(cmp.Or(d.Separator, ',')), comment: o.Comment},
		row:     tableRow{cells: make([]span, 0, len(d.Header))},
	}
	t.dialect.Header = slices.Clone(d.Header)
	t.cells.marks = marksOf(d)
	return t
}

func (t *tableReader) reads(d Dialect) bool {
	own := &t.dialect
	return d.Separator == own.Separator && d.Decimal == own.Decimal && d.MixedMarks == own.MixedMarks &&
		slices.Equal(d.Header, own.Header)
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
	}
	return t.columns.decode(s, t.row.cells, row)
}
