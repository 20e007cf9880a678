package agg

import (
	"github.com/riffle/riffle/internal/record"
)

func variance() Function {
	return Function{Name: "variance", Signature: "variance(x)", Doc: "The variance of a sample; null for fewer than two values.",
		Takes: Numbers, New: func(Params) Accumulator { return &moments{} }}
}

func stddev() Function {
	return Function{Name: "stddev", Signature: "stddev(x)", Doc: "The standard deviation of a sample; null for fewer than two values.",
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
