package agg

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func sum() Function {
	return Function{Name: "sum", Signature: "sum(x)", Doc: "The exact sum. A bool counts as 0 or 1.",
		Takes: NumbersOrBools, New: func(Params) Accumulator { return &sums{} }}
}

func sumIf() Function {
	return Function{Name: "sum_if", Signature: "sum_if(x, c)", Doc: "The sum of x over the records for which c holds.",
		Takes: NumbersOrBools, Second: Condition, New: func(Params) Accumulator { return &sums{} }}
}

func avg() Function {
	return Function{Name: "avg", Signature: "avg(x)", Doc: "The mean. Of bools it is the share that are true.",
		Takes: NumbersOrBools, New: func(Params) Accumulator { return &sums{mean: true} }}
}

type total struct {
	sum   record.Sum
	count int64
}

func (t *total) Append(dst []byte) []byte {
	return t.sum.Append(binary.AppendUvarint(dst, uint64(t.count)))
}

func (t *total) Merge(src []byte) []byte {
	n, rest := state.CutCount(src)
	t.count += n
	return t.sum.Merge(rest)
}

func (t *total) Subtract(src []byte) []byte {
	n, rest := state.CutCount(src)
	t.count -= n
	return t.sum.Subtract(rest)
}

// sums gives the sum or the mean.
type sums struct {
	partials[total]
	mean bool
}

func (s *sums) Add(groups []uint32, args, _ []record.Value) {
	for row, group := range groups {
		t := &s.At[group]
		if !args[row].IsNull() {
			t.sum.Add(args[row])
			t.count++
		}
	}
}

func (s *sums) Load(src []byte) []byte {
	s.At = append(s.At[:0], total{})
	if len(src) == 0 {
		return nil
	}
	return s.At[0].Merge(src)
}

func (s *sums) Change(group int, v *record.Value, times int64) {
	t := &s.At[group]
	t.count += times
	switch {
	case t.count == 0:
		t.sum = record.Sum{}
	case times > 0:
		t.sum.Add(*v)
	default:
		t.sum.Add(record.Negate(*v))
	}
}

func (s *sums) Append(dst []byte, group int) []byte { return s.At[group].Append(dst) }
func (s *sums) Merge(group int, src []byte) []byte  { return s.At[group].Merge(src) }

func (s *sums) Subtract(group int, src []byte) []byte { return s.At[group].Subtract(src) }

func (s *sums) Result(group int) (record.Value, error) {
	switch t := &s.At[group]; {
	case t.count == 0:
		return record.NullValue(), nil
	case s.mean:
		return t.sum.Mean(t.count)
	default:
		return t.sum.Value()
	}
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

func (s *sums) Cells(offset int) (Cells, int) {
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

// Fetch does nothing, as few sums overflow.
func (*sumCells) Fetch([]state.Row) {}

func (c *sumCells) Append(dst []byte, row state.Row) []byte {
	cell, all := state.Field[sumCell](row, c.offset), new(total)
	if cell.overflow != 0 {
		all = &c.sums.At[cell.overflow-1]
	}
	cell.addTo(all)
	return all.Append(dst)
}
