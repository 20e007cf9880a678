package agg

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Cells keeps one aggregate's partials in the rows of their groups, so that a record visits one place in memory.
// A cell starts as zeros. What it cannot hold overflows into the aggregate's Accumulator.
type Cells interface {
	// Add takes for each of some rows its group's, its argument, and its second, which is the argument again if
	// the call has no other. It passes over the rows in which either is null. A call with no argument has nil for both.
	Add(rows []state.Row, args, seconds []record.Value)
	// Fetch brings into the processor's cache what Append will read of some rows, outside those.
	Fetch(rows []state.Row)
	// Append writes what Accumulator.Append would have. It may be called once for a row.
	Append(dst []byte, row state.Row) []byte
	// Reset is for when the rows have been dropped.
	Reset()
	// Bytes returns the memory in use outside the rows.
	Bytes() int
}

// adder is an Accumulator that cells can overflow into.
type adder interface {
	Accumulator
	// Add is Cells.Add for numbered groups.
	Add(groups []uint32, args, seconds []record.Value)
	// Fetch brings some groups' partials into the processor's cache.
	Fetch(groups []uint32)
}

// overflow gives rows a group in an Accumulator, as they come to need one.
type overflow struct {
	accumulator adder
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

// fetch is Cells.Fetch for cells that have their groupNumber at an offset.
func (o *overflow) fetch(rows []state.Row, offset int) {
	if o.groups == 0 {
		return
	}
	for _, row := range rows {
		if number := *state.Field[groupNumber](row, offset); number != 0 {
			o.waiting = append(o.waiting, uint32(number)-1)
		}
	}
	o.accumulator.Fetch(o.waiting)
	o.waiting = o.waiting[:0]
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

func newNumberedCells(a adder, offset int) (Cells, int) {
	return &numberedCells{overflow{accumulator: a}, offset}, state.FieldBytes[groupNumber]()
}

func (c *numberedCells) Add(rows []state.Row, args, seconds []record.Value) {
	for _, row := range rows {
		c.waiting = append(c.waiting, c.group(state.Field[groupNumber](row, c.offset)))
	}
	c.addWaiting(args, seconds)
}

func (c *numberedCells) Fetch(rows []state.Row) { c.fetch(rows, c.offset) }

func (c *numberedCells) Append(dst []byte, row state.Row) []byte {
	return c.accumulator.Append(dst, int(c.group(state.Field[groupNumber](row, c.offset))))
}

// noCells are those of an aggregate that has no partials.
type noCells struct{}

func (noPartials) Cells(int) (Cells, int) { return noCells{}, 0 }

func (noCells) Add([]state.Row, []record.Value, []record.Value) {}
func (noCells) Fetch([]state.Row)                               {}
func (noCells) Append(dst []byte, _ state.Row) []byte           { return dst }
func (noCells) Reset()                                          {}
func (noCells) Bytes() int                                      { return 0 }
