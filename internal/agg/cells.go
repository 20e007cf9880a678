package agg

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Cells keeps one aggregate's partials in the rows of their groups, so that a record visits one place in memory.
// A cell starts as zeros. What it cannot hold overflows into the aggregate's Accumulator.
type Cells interface {
	// Add is Accumulator.Add for rows.
	Add(rows []state.Row, args, seconds []record.Value)
	// Append writes what Accumulator.Append would have. It may be called once for a row.
	Append(dst []byte, row state.Row) []byte
	// Reset is for when the rows have been dropped.
	Reset()
	// Bytes returns the memory in use outside the rows.
	Bytes() int
}

// inliner is an Accumulator with cells of its own kind.
type inliner interface {
	inline(offset int) (_ Cells, bytes int)
}

// NewCells takes an accumulator with no groups. Its cells lie at an offset in each row, and have so many bytes.
func NewCells(a Accumulator, offset int) (_ Cells, bytes int) {
	if own, ok := a.(inliner); ok {
		return own.inline(offset)
	}
	return newNumberedCells(a, offset)
}

// overflow gives rows a group in an Accumulator, as they come to need one.
type overflow struct {
	accumulator Accumulator
	groups      uint32
	// The values that wait to be added, with their groups.
	waiting []uint32
	values  []record.Value
}

// groupNumber is a row's group in an overflow plus one, or 0 while it has none.
type groupNumber uint32

func (o *overflow) group(number *groupNumber) uint32 {
	if *number == 0 {
		o.accumulator.Grow()
		o.groups++
		*number = groupNumber(o.groups)
	}
	return uint32(*number) - 1
}

func (o *overflow) push(number *groupNumber, v record.Value) {
	o.waiting, o.values = append(o.waiting, o.group(number)), append(o.values, v)
}

func (o *overflow) addWaiting(args, seconds []record.Value) {
	if len(o.waiting) > 0 {
		o.accumulator.Fetch(o.waiting)
		o.accumulator.Add(o.waiting, args, seconds)
		o.waiting, o.values = o.waiting[:0], o.values[:0]
	}
}

func (o *overflow) Reset() {
	o.accumulator.Reset()
	o.groups = 0
}

func (o *overflow) Bytes() int { return o.accumulator.Bytes() }

// numberedCells hold only a groupNumber.
type numberedCells struct {
	overflow
	offset int
}

func newNumberedCells(a Accumulator, offset int) (Cells, int) {
	return &numberedCells{overflow{accumulator: a}, offset}, state.FieldBytes[groupNumber]()
}

func (c *numberedCells) Add(rows []state.Row, args, seconds []record.Value) {
	for _, row := range rows {
		c.waiting = append(c.waiting, c.group(state.Field[groupNumber](row, c.offset)))
	}
	c.addWaiting(args, seconds)
}

func (c *numberedCells) Append(dst []byte, row state.Row) []byte {
	return c.accumulator.Append(dst, int(c.group(state.Field[groupNumber](row, c.offset))))
}

// noCells are those of an aggregate that has no partials.
type noCells struct{}

func (noPartials) inline(int) (Cells, int) { return noCells{}, 0 }

func (noCells) Add([]state.Row, []record.Value, []record.Value) {}
func (noCells) Append(dst []byte, _ state.Row) []byte           { return dst }
func (noCells) Reset()                                          {}
func (noCells) Bytes() int                                      { return 0 }

// countCells never overflow.
type countCells struct {
	noCells
	offset int
}

func (*counts) inline(offset int) (Cells, int) {
	return countCells{offset: offset}, state.FieldBytes[uint64]()
}

func (c countCells) Add(rows []state.Row, args, _ []record.Value) {
	for i, row := range rows {
		if len(args) == 0 || !args[i].IsNull() {
			*state.Field[uint64](row, c.offset)++
		}
	}
}

func (c countCells) Append(dst []byte, row state.Row) []byte {
	return binary.AppendUvarint(dst, *state.Field[uint64](row, c.offset))
}

// sumCell has the sum of as many numbers as 64 bits hold.
type sumCell struct {
	coefficient, count int64
	overflow           groupNumber
	exp                int16
}

func (c *sumCell) addTo(t *total) {
	t.count += c.count
	t.sum.Add(record.Decimal(c.coefficient, int(c.exp)))
}

type sumCells struct {
	overflow
	sums   *sums
	offset int
}

func (s *sums) inline(offset int) (Cells, int) {
	return &sumCells{overflow{accumulator: s}, s, offset}, state.FieldBytes[sumCell]()
}

func (c *sumCells) Add(rows []state.Row, args, _ []record.Value) {
	args = args[:len(rows)]
	for i, row := range rows {
		cell := state.Field[sumCell](row, c.offset)
		term, exp, short := args[i].Short()
		if sum := cell.coefficient + term; short && exp == cell.exp && (cell.coefficient^sum)&(term^sum) >= 0 {
			cell.coefficient = sum
			cell.count++
		} else if !args[i].IsNull() {
			c.addUnlike(cell, args[i])
		}
	}
	c.addWaiting(c.values, c.values)
}

func (c *sumCells) addUnlike(cell *sumCell, v record.Value) {
	term, exp, short := v.Short()
	if short {
		term, exp, short = record.AddShort(cell.coefficient, cell.exp, term, exp)
	}
	if !short {
		c.push(&cell.overflow, v)
		return
	}
	cell.coefficient, cell.exp = term, exp
	cell.count++
}

func (c *sumCells) Append(dst []byte, row state.Row) []byte {
	cell, all := state.Field[sumCell](row, c.offset), new(total)
	if cell.overflow != 0 {
		all = &c.sums.At[cell.overflow-1]
	}
	cell.addTo(all)
	return all.Append(dst)
}

// momentCell has numbers with one power of ten, as long as their sum fits 64 bits and that of their squares 127.
type momentCell struct {
	sumCell
	squaresHigh, squaresLow uint64
}

type momentCells struct {
	overflow
	moments *moments
	offset  int
}

func (m *moments) inline(offset int) (Cells, int) {
	return &momentCells{overflow{accumulator: m}, m, offset}, state.FieldBytes[momentCell]()
}

func (c *momentCells) Add(rows []state.Row, args, _ []record.Value) {
	args = args[:len(rows)]
	for i, row := range rows {
		cell := state.Field[momentCell](row, c.offset)
		term, exp, short := args[i].Short()
		if cell.count == 0 && short {
			cell.exp = exp
		}
		sum, size := cell.coefficient+term, uint64(max(term, -term))
		high, low := bits.Mul64(size, size)
		low, carry := bits.Add64(low, cell.squaresLow, 0)
		high += cell.squaresHigh + carry
		if short && exp == cell.exp && (cell.coefficient^sum)&(term^sum) >= 0 && int64(high) >= 0 {
			cell.coefficient, cell.count, cell.squaresHigh, cell.squaresLow = sum, cell.count+1, high, low
		} else if !args[i].IsNull() {
			c.push(&cell.overflow, args[i])
		}
	}
	c.addWaiting(c.values, c.values)
}

func (c *momentCells) Append(dst []byte, row state.Row) []byte {
	cell, all := state.Field[momentCell](row, c.offset), new(moment)
	if cell.overflow != 0 {
		all = &c.moments.At[cell.overflow-1]
	}
	cell.addTo(&all.total)
	all.squares.Add128(int64(cell.squaresHigh), cell.squaresLow, 2*int(cell.exp))
	return all.squares.Append(all.Append(dst))
}

// extremeCell has the extreme of the numbers whose coefficients fit 64 bits.
type extremeCell struct {
	coefficient int64
	overflow    groupNumber
	exp         int16
	filled      bool
}

func (c *extremeCell) value() record.Value { return record.Decimal(c.coefficient, int(c.exp)) }

type extremeCells struct {
	overflow
	extremes *extremes
	offset   int
}

func (e *extremes) inline(offset int) (Cells, int) {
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
		case short && cell.filled && exp == cell.exp && greatest:
			cell.coefficient = max(cell.coefficient, coefficient)
		case short && cell.filled && exp == cell.exp:
			cell.coefficient = min(cell.coefficient, coefficient)
		case short:
			if !cell.filled || record.CompareNumbers(args[i], cell.value()) > 0 == greatest {
				cell.coefficient, cell.exp, cell.filled = coefficient, exp, true
			}
		case !args[i].IsNull():
			c.push(&cell.overflow, args[i])
		}
	}
	c.addWaiting(c.values, c.values)
}

func (c *extremeCells) Append(dst []byte, row state.Row) []byte {
	cell := state.Field[extremeCell](row, c.offset)
	if cell.overflow == 0 {
		var only extreme
		if cell.filled {
			only.key = cell.value()
		}
		return c.extremes.appendExtreme(dst, &only)
	}
	if cell.filled {
		c.extremes.add(int(cell.overflow-1), cell.value())
	}
	return c.extremes.Append(dst, int(cell.overflow-1))
}
