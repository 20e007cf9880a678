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

func (s *sums) Append(dst []byte, group int) []byte { return s.At[group].Append(dst) }
func (s *sums) Merge(group int, src []byte) []byte  { return s.At[group].Merge(src) }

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
