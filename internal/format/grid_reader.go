package format

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/vec"
)

// GridReader does for a Grid, column by column, what Columns.Fill does for one row.
type GridReader struct {
	Grid
	columns *Columns
	plain   plainCells
	// checked are the columns that can make the whole record bad, and values has theirs, row by row.
	checked []int
	values  []record.Value
	spans   []simd.Span
	// names are the columns', and wholes holds the whole records.
	names  []record.Prefix
	wholes record.PlainWriter
	// hasEscapes is as record.HasEscapes says of the rows.
	hasEscapes bool
}

// NewGridReader returns a reader with an empty grid. It shares the buffers of c.
func NewGridReader(c *Columns) *GridReader {
	r := &GridReader{Grid: Grid{Columns: len(c.All)}, columns: c, plain: newPlainCells(&c.Cells)}
	r.spans = make([]simd.Span, max(vec.MaxRows, len(c.All)))
	if c.whole == record.NoSlot {
		return r
	}
	r.wholes.Notation = r.plain.notation
	for i, col := range c.All {
		r.names = append(r.names, record.PrefixOf(col.encodedName))
		if col.Kind != Inferred && col.Kind != record.Text && col.Kind != textByFormat {
			r.checked = append(r.checked, i)
		}
	}
	return r
}

// Fill gives rows the grid's rows up to the first that is bad, but for the whole record's slot.
func (r *GridReader) Fill(rows *vec.Rows) {
	c, n := r.columns, r.Rows()
	c.unescaped = c.unescaped[:0]
	r.wholes.Reset(r.Data)
	for _, read := range c.reads {
		n = r.readColumn(rows.Values[read.slot:], rows.Width, read.column, n)
	}
	r.values = slices.Grow(r.values[:0], (n+1)*len(r.checked))[:(n+1)*len(r.checked)]
	for k, column := range r.checked {
		n = r.readColumn(r.values[k:], len(r.checked), column, n)
	}
	for _, slot := range c.absent {
		for i := range n {
			*rows.At(i, slot) = record.Value{}
		}
	}
	r.hasEscapes = c.whole != record.NoSlot && record.HasEscapes(r.Data[r.Starts[0]:r.Starts[n]])
	rows.Len = n
}

// readColumn sets dst[i*stride] for n rows, and returns how many come before the first that is bad.
func (r *GridReader) readColumn(dst []record.Value, stride, column, n int) int {
	text, spans, kind := record.Borrow(r.Data), r.spans[:n], r.columns.All[column].Kind
	r.column(spans, column)
	var left []int
	if numbers := r.plain.numbersOf(kind); numbers != nil && !r.startsWithText(spans) {
		left = numbers.Read(dst, stride, text, spans)
	} else {
		left = r.plain.readTexts(dst, stride, text, spans, kind)
	}
	for _, i := range left {
		var err error
		if dst[i*stride], err = r.value(spans[i], kind); err != nil {
			return i
		}
	}
	return n
}

// startsWithText judges a column by the first of its cells that is not empty.
func (r *GridReader) startsWithText(spans []simd.Span) bool {
	for _, s := range spans {
		if s.From < s.To {
			return s.To >= simd.Escaped || r.plain.isText(record.Borrow(r.Data[s.From:s.To]))
		}
	}
	return false
}

func (r *GridReader) value(s simd.Span, kind record.Kind) (record.Value, error) {
	cell := record.Borrow(r.Data[s.From : s.To&^simd.Escaped])
	if s.To >= simd.Escaped {
		cell = r.columns.unescape(cell, DoubledQuotes)
	}
	return r.columns.Cells.Value(cell, kind)
}

// FillWhole sets the whole record's slot for row i of the last Fill.
func (r *GridReader) FillWhole(i int, row []record.Value) {
	spans, start := r.spans[:r.Columns], r.wholes.Len()
	r.row(spans, i)
	for k, s := range spans {
		kind, from, to := r.columns.All[k].Kind, int(s.From), int(s.To)
		switch {
		case s.To >= simd.Escaped || r.hasEscapes:
		case r.plain.isTextAs(record.Borrow(r.Data)[from:to], kind):
			r.wholes.Text(&r.names[k], from, to)
			continue
		case kind == Inferred && r.plain.readsNumbers && r.wholes.Number(&r.names[k], from, to):
			continue
		}
		r.writeCell(i, k, s)
	}
	row[r.columns.whole] = r.wholes.ObjectSince(start)
}

// writeCell adds any cell to a whole record.
func (r *GridReader) writeCell(row, column int, s simd.Span) {
	col := &r.columns.All[column]
	var v record.Value
	if k, isChecked := slices.BinarySearch(r.checked, column); isChecked {
		v = r.values[row*len(r.checked)+k]
	} else {
		// A doubtful number stays text, as in Columns.Fill.
		v, _ = r.value(s, col.Kind)
	}
	if col.keeps(v) {
		r.wholes.Value(&r.names[column], v)
	}
}
