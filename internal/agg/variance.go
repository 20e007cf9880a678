package agg

import (
	"math/bits"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func variance() Function {
	return Function{Name: "variance", Signature: "variance(x)", Doc: "The variance of a sample; null for fewer than two values.",
		Takes: Numbers, New: func(Params) Accumulator { return &moments{} }}
}

func stddev() Function {
	return Function{Name: "stddev", Signature: "stddev(x)", Doc: "The standard deviation of a sample, as a float; null for fewer than two values.",
		Takes: Numbers, New: func(Params) Accumulator { return &moments{root: true} }}
}

type moment struct {
	total
	squares record.Sum
}

// moments gives the variance or its root. Both sums are exact, so subtracting them loses nothing.
type moments struct {
	partials[moment]
	root bool
}

func (m *moments) Add(groups []uint32, args, seconds []record.Value) {
	addEach(groups, args, seconds, m.add)
}

func (m *moments) add(group int, v, _ record.Value) {
	at := &m.At[group]
	at.sum.Add(v)
	at.squares.AddSquare(v)
	at.count++
}

func (m *moments) Append(dst []byte, group int) []byte {
	return m.At[group].squares.Append(m.At[group].Append(dst))
}

func (m *moments) Merge(group int, src []byte) []byte {
	return m.At[group].squares.Merge(m.At[group].Merge(src))
}

func (m *moments) Subtract(group int, src []byte) []byte {
	return m.At[group].squares.Subtract(m.At[group].Subtract(src))
}

func (m *moments) Result(group int) (record.Value, error) {
	switch at := &m.At[group]; {
	case at.count < 2:
		return record.NullValue(), nil
	case m.root:
		return record.Deviation(&at.sum, &at.squares, at.count)
	default:
		return record.Variance(&at.sum, &at.squares, at.count)
	}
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

func (m *moments) Cells(offset int) (Cells, int) {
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

// Fetch does nothing, as few moments overflow.
func (*momentCells) Fetch([]state.Row) {}

func (c *momentCells) Append(dst []byte, row state.Row) []byte {
	cell, all := state.Field[momentCell](row, c.offset), new(moment)
	if cell.overflow != 0 {
		all = &c.moments.At[cell.overflow-1]
	}
	cell.addTo(&all.total)
	all.squares.Add128(int64(cell.squaresHigh), cell.squaresLow, 2*int(cell.exp))
	return all.squares.Append(all.Append(dst))
}
