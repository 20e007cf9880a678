package agg

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/times"
)

// extremeCell has the extreme of the numbers whose coefficients fit 64 bits, of the times in UTC, or of
// the text that has a times.Stamp, whichever came first. For text, exp is that stamp.
type extremeCell struct {
	coefficient int64
	overflow    groupNumber
	exp         int16
	kind        record.Kind
}

// key returns what the cell's value orders as.
func (c *extremeCell) key() record.Value {
	switch c.kind {
	case record.Null:
		return record.Value{}
	case record.Number:
		return record.Decimal(c.coefficient, int(c.exp))
	}
	return record.TimeOf(record.Instant(c.coefficient))
}

type extremeCells struct {
	overflow
	extremes      *extremes
	offset        int
	times         times.Sequence
	text, encoded []byte
}

func (e *extremes) Cells(offset int) (Cells, int) {
	return &extremeCells{overflow: overflow{accumulator: e}, extremes: e, offset: offset}, state.FieldBytes[extremeCell]()
}

func (c *extremeCells) Add(rows []state.Row, args, _ []record.Value) {
	greatest := c.extremes.greatest
	args = args[:len(rows)]
	for i, row := range rows {
		cell := state.Field[extremeCell](row, c.offset)
		switch coefficient, exp, short := args[i].Short(); {
		case !short || cell.kind != record.Number || exp != cell.exp:
			c.addUnlike(cell, args[i])
		case greatest:
			cell.coefficient = max(cell.coefficient, coefficient)
		default:
			cell.coefficient = min(cell.coefficient, coefficient)
		}
	}
	c.addWaiting(c.values, c.values)
}

func (c *extremeCells) addUnlike(cell *extremeCell, v record.Value) {
	order := c.extremes.order
	if v.Kind() == record.Text && order != nil && (cell.kind == record.Text || cell.kind == record.Null) && c.addText(cell, v) {
		return
	}
	coefficient, exp, fits := v.Short()
	fits = fits && (order == nil || order.KeepsNumbers()) || v == record.TimeOf(v.Instant())
	switch {
	case v.IsNull():
	case !fits || cell.kind != record.Null && cell.kind != v.Kind():
		c.push(&cell.overflow, v)
	case cell.kind == record.Null || record.Compare(v.Shortest(), cell.key()) > 0 == c.extremes.greatest:
		cell.coefficient, cell.exp, cell.kind = coefficient, exp, v.Kind()
	}
}

// addText reports whether the cell has settled it. It does not settle a tie between two ways to write one time.
func (c *extremeCells) addText(cell *extremeCell, v record.Value) bool {
	t, stamp, ok := c.extremes.order.TryStamp(&c.times, v)
	switch {
	case !ok:
		return false
	case cell.kind == record.Text && int64(t) == cell.coefficient:
		return int16(stamp) == cell.exp
	case cell.kind == record.Null || int64(t) > cell.coefficient == c.extremes.greatest:
		cell.coefficient, cell.exp, cell.kind = int64(t), int16(stamp), record.Text
	}
	return true
}

func (c *extremeCells) Append(dst []byte, row state.Row) []byte {
	cell := state.Field[extremeCell](row, c.offset)
	own := extreme{key: cell.key()}
	if cell.kind == record.Text {
		c.text = times.Stamp(cell.exp).Append(c.text[:0], own.key.Instant())
		c.encoded = record.AppendName(c.encoded[:0], record.Borrow(c.text))
		own.encoded = c.encoded
	}
	if cell.overflow == 0 {
		return c.extremes.appendExtreme(dst, &own)
	}
	if cell.kind != record.Null {
		c.extremes.add(int(cell.overflow-1), own.value())
	}
	return c.extremes.Append(dst, int(cell.overflow-1))
}
