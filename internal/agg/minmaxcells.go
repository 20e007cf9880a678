package agg

import (
	"cmp"
	"encoding/binary"
	"unsafe"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/times"
)

// extremeCell has the extreme of the values of one form: that of the first to come.
type extremeCell struct {
	// bits and more say which value it is, in a way that goes by the form.
	bits     int64
	overflow groupNumber
	more     int16
	form     extremeForm
}

type extremeForm uint8

const (
	noExtreme extremeForm = iota
	// shortNumber has a coefficient and a power of ten.
	shortNumber
	// utcTime has an instant, and stampedText that and a times.Stamp.
	utcTime
	stampedText
	// plainText orders as itself. It has state.FirstWord and the length. Of longer text than that word, it has only longText, and the overflow the rest.
	plainText
)

const longText = 8 + 1

// key returns what the cell's value orders as, unless that is text.
func (c *extremeCell) key() record.Value {
	switch c.form {
	case shortNumber:
		return record.Decimal(c.bits, int(c.more))
	case utcTime, stampedText:
		return record.TimeOf(record.Instant(c.bits))
	}
	return record.Value{}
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
		case !short || cell.form != shortNumber || exp != cell.more:
			if !args[i].IsNull() && !c.settle(cell, args[i]) {
				c.push(&cell.overflow, args[i])
			}
		case greatest:
			cell.bits = max(cell.bits, coefficient)
		default:
			cell.bits = min(cell.bits, coefficient)
		}
	}
	c.addWaiting(c.values, c.values)
}

// settle reports whether the cell has taken v, or has a value that beats it.
func (c *extremeCells) settle(cell *extremeCell, v record.Value) bool {
	own, greatest := c.cellOf(v), c.extremes.greatest
	if own.form == noExtreme || cell.form != noExtreme && cell.form != own.form {
		return false
	}
	var order int
	switch cell.form {
	case shortNumber:
		order = record.CompareNumbers(v, cell.key())
	case plainText:
		order = cmp.Or(cmp.Compare(uint64(own.bits), uint64(cell.bits)), cmp.Compare(own.more, cell.more))
	default:
		order = cmp.Compare(own.bits, cell.bits)
	}
	switch {
	case cell.form == noExtreme || order != 0 && order > 0 == greatest:
		cell.bits, cell.more, cell.form = own.bits, own.more, own.form
	case order != 0:
		return true
	}
	// Two ways to write one time tie.
	return (own.form != plainText || own.more != longText) && (own.form != stampedText || own.more == cell.more)
}

// cellOf returns a cell with just v, or with noExtreme if v has none of the forms.
func (c *extremeCells) cellOf(v record.Value) (own extremeCell) {
	order := c.extremes.order
	switch coefficient, exp, short := v.Short(); {
	case short && (order == nil || order.KeepsNumbers()):
		return extremeCell{bits: coefficient, more: exp, form: shortNumber}
	case v == record.TimeOf(v.Instant()):
		return extremeCell{bits: int64(v.Instant()), form: utcTime}
	case v.Kind() != record.Text || order == nil:
		return own
	}
	if t, stamp, ok := order.TryStamp(&c.times, v); ok {
		return extremeCell{bits: int64(t), more: int16(stamp), form: stampedText}
	}
	if order.KeyOrSelf(v).Kind() == record.Text {
		c.text = append(c.text[:0], v.Str()[:min(len(v.Str()), longText)]...)
		own = extremeCell{bits: int64(state.FirstWord(c.text)), more: int16(len(c.text)), form: plainText}
	}
	return own
}

func (c *extremeCells) Fetch(rows []state.Row) {
	c.fetch(rows, c.offset+int(unsafe.Offsetof(extremeCell{}.overflow)))
}

func (c *extremeCells) Append(dst []byte, row state.Row) []byte {
	cell := state.Field[extremeCell](row, c.offset)
	own := extreme{key: cell.key()}
	switch {
	case cell.form == stampedText:
		c.text = times.Stamp(cell.more).Append(c.text[:0], own.key.Instant())
		c.encoded = record.AppendName(c.encoded[:0], record.Borrow(c.text))
		own.encoded = c.encoded
	case cell.form == plainText && cell.more != longText:
		c.text = binary.BigEndian.AppendUint64(c.text[:0], uint64(cell.bits))
		own.key = record.TextOf(record.Borrow(c.text[:cell.more]))
	}
	if cell.overflow == 0 {
		return c.extremes.appendExtreme(dst, &own)
	}
	if !own.key.IsNull() {
		c.extremes.add(int(cell.overflow-1), own.value())
	}
	return c.extremes.Append(dst, int(cell.overflow-1))
}
