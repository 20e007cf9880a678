package agg

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// extremeCell has the extreme of the numbers whose coefficients fit 64 bits, or of the times in UTC, whichever came first.
type extremeCell struct {
	coefficient int64
	overflow    groupNumber
	exp         int16
	kind        record.Kind
}

func (c *extremeCell) value() record.Value {
	switch c.kind {
	case record.Number:
		return record.Decimal(c.coefficient, int(c.exp))
	case record.Time:
		return record.TimeOf(record.Instant(c.coefficient))
	}
	return record.Value{}
}

type extremeCells struct {
	overflow
	extremes *extremes
	offset   int
}

func (e *extremes) Cells(offset int) (Cells, int) {
	if e.order != nil && !e.order.KeepsNumbers() {
		return newNumberedCells(e, offset)
	}
	return &extremeCells{overflow{accumulator: e}, e, offset}, state.FieldBytes[extremeCell]()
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
	coefficient, exp, fits := v.Short()
	fits = fits || v == record.TimeOf(v.Instant())
	switch {
	case v.IsNull():
	case !fits || cell.kind != record.Null && cell.kind != v.Kind():
		c.push(&cell.overflow, v)
	case cell.kind == record.Null || record.Compare(v.Shortest(), cell.value()) > 0 == c.extremes.greatest:
		cell.coefficient, cell.exp, cell.kind = coefficient, exp, v.Kind()
	}
}

func (c *extremeCells) Append(dst []byte, row state.Row) []byte {
	cell := state.Field[extremeCell](row, c.offset)
	if cell.overflow == 0 {
		return c.extremes.appendExtreme(dst, &extreme{key: cell.value()})
	}
	if cell.kind != record.Null {
		c.extremes.add(int(cell.overflow-1), cell.value())
	}
	return c.extremes.Append(dst, int(cell.overflow-1))
}
