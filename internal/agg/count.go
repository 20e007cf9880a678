package agg

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func count() Function {
	return Function{Name: "count", Signature: "count(x?)", Doc: "The number of records, or of values of x.",
		Optional: true, New: func(Params) Accumulator { return &counts{} }}
}

func countIf() Function {
	return Function{Name: "count_if", Signature: "count_if(c)", Doc: "The number of records for which c holds.",
		Takes: Conditions, New: func(Params) Accumulator { return &counts{} }}
}

type counts struct{ partials[int64] }

func (c *counts) Append(dst []byte, group int) []byte {
	return binary.AppendUvarint(dst, uint64(c.At[group]))
}

func (c *counts) Merge(group int, src []byte) []byte {
	n, rest := state.CutCount(src)
	c.At[group] += n
	return rest
}

func (c *counts) Subtract(group int, src []byte) []byte {
	n, rest := state.CutCount(src)
	c.At[group] -= n
	return rest
}

func (c *counts) Load(src []byte) []byte {
	c.At = append(c.At[:0], 0)
	if len(src) == 0 {
		return nil
	}
	return c.Merge(0, src)
}

func (c *counts) Change(group int, _ *record.Value, times int64) { c.At[group] += times }

func (c *counts) Result(group int) (record.Value, error) { return record.Int(c.At[group]), nil }

// countCells never overflow.
type countCells struct {
	noCells
	offset int
}

func (*counts) Cells(offset int) (Cells, int) {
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
