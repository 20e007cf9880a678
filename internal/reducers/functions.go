package reducers

import (
	"fmt"
	"math/big"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Takes says what a function's first argument must be.
type Takes uint8

// What functions take.
const (
	AnyValue Takes = iota
	// Numbers includes text that spells one.
	Numbers
	// Conditions are counted where they hold.
	Conditions
)

// Second says what a function has besides its first argument.
type Second uint8

// What may come second.
const (
	Nothing Second = iota
	// Fraction is a constant from 0 to 1.
	Fraction
	// Expression is a second argument.
	Expression
	// EventTime is passed without being written.
	EventTime
)

// Function describes an aggregate function, for checks, help and the reference.
type Function struct {
	Name, Signature, Doc string
	Takes                Takes
	Second               Second
	// Optional is set if the function can be called with no argument.
	Optional bool
	// Orders is set if the function compares values of any kind.
	Orders bool
	// series is set if the function reads its argument as a series, and counted if it also needs
	// the argument itself.
	series, counted bool
	cells           func(q *big.Rat) cells
}

// Functions returns all aggregate functions.
func Functions() []Function {
	exactQuantile := func(q *big.Rat) cells { return &quantile{q: q} }
	return []Function{
		{Name: "count", Signature: "count(x?)", Doc: "The number of records, or of values of x.", Optional: true,
			cells: func(*big.Rat) cells { return &counts{} }},
		{Name: "count_if", Signature: "count_if(c)", Doc: "The number of records for which c holds.", Takes: Conditions,
			cells: func(*big.Rat) cells { return &counts{} }},
		{Name: "sum", Signature: "sum(x)", Doc: "The exact sum.", Takes: Numbers,
			cells: func(*big.Rat) cells { return &sums{} }},
		{Name: "avg", Signature: "avg(x)", Doc: "The mean.", Takes: Numbers,
			cells: func(*big.Rat) cells { return &sums{mean: true} }},
		{Name: "min", Signature: "min(x)", Doc: "The least value.", Orders: true,
			cells: func(*big.Rat) cells { return &extremes{sign: -1} }},
		{Name: "max", Signature: "max(x)", Doc: "The greatest value.", Orders: true,
			cells: func(*big.Rat) cells { return &extremes{sign: 1} }},
		{Name: "variance", Signature: "variance(x)", Doc: "The variance of a sample; null for fewer than two values.", Takes: Numbers,
			cells: func(*big.Rat) cells { return &moments{} }},
		{Name: "stddev", Signature: "stddev(x)", Doc: "The standard deviation of a sample; null for fewer than two values.", Takes: Numbers,
			cells: func(*big.Rat) cells { return &moments{root: true} }},
		{Name: "median", Signature: "median(x)", Doc: "The exact median.", Takes: Numbers,
			series: true, counted: true, cells: exactQuantile},
		{Name: "quantile", Signature: "quantile(x, q)", Doc: "The exact quantile q, from 0 to 1, interpolated between neighbours.",
			Takes: Numbers, Second: Fraction, series: true, counted: true, cells: exactQuantile},
		{Name: "approx_quantile", Signature: "approx_quantile(x, q)", Doc: "The quantile within 1%, in memory that does not grow with the records.",
			Takes: Numbers, Second: Fraction, cells: newApproxQuantile},
		{Name: "count_distinct", Signature: "count_distinct(x)", Doc: "The exact number of distinct values.", series: true,
			cells: func(*big.Rat) cells { return &distinctCount{} }},
		{Name: "approx_count_distinct", Signature: "approx_count_distinct(x)", Doc: "The number of distinct values within 2%, in about 64 KiB a group at most.",
			cells: func(*big.Rat) cells { return &approxDistinct{} }},
		{Name: "list", Signature: "list(x)", Doc: "All values, sorted.", series: true,
			cells: func(*big.Rat) cells { return &collection{repeats: true} }},
		{Name: "set", Signature: "set(x)", Doc: "The distinct values, sorted.", series: true,
			cells: func(*big.Rat) cells { return &collection{} }},
		{Name: "arg_min", Signature: "arg_min(x, by)", Doc: "The x of the record with the least by. Ties go to the smaller x.", Second: Expression,
			cells: func(*big.Rat) cells { return &witnesses{} }},
		{Name: "arg_max", Signature: "arg_max(x, by)", Doc: "The x of the record with the greatest by. Ties go to the smaller x.", Second: Expression,
			cells: func(*big.Rat) cells { return &witnesses{greatest: true} }},
		{Name: "first", Signature: "first(x)", Doc: "The x with the earliest event time or, in a batch with none, the first in the input. Ties go to the smaller x.",
			Second: EventTime, cells: func(*big.Rat) cells { return &witnesses{} }},
		{Name: "last", Signature: "last(x)", Doc: "The x with the latest event time or, in a batch with none, the last in the input. Ties go to the smaller x.",
			Second: EventTime, cells: func(*big.Rat) cells { return &witnesses{greatest: true} }},
	}
}

// Use is a function as one call uses it.
type Use struct {
	Function
	// Source is the call as written, and Argument its first argument.
	Source, Argument string
	Args             []expr.Eval
	// Fraction is nil for the median and for functions that have none.
	Fraction *big.Rat
	Result   record.Slot
}

// Builder puts an Aggregate together, and lets calls over one expression share its series.
type Builder struct {
	Aggregate
	series map[seriesKey]int
}

type seriesKey struct {
	argument string
	takes    Takes
}

// Add adds a call.
func (b *Builder) Add(u Use) error {
	q := u.Fraction
	if q == nil {
		q = big.NewRat(1, 2)
	}
	call := Call{Source: u.Source, Args: u.Args, Result: u.Result, newCells: func() cells { return u.cells(q) }}
	switch u.Takes {
	case Numbers:
		call.Args[0] = asNumber(u.Args[0], u.Source, u.series)
	case Conditions:
		call.Args[0] = whereTrue(u.Args[0])
	}
	if u.series {
		key := seriesKey{u.Argument, u.Takes}
		index, known := b.series[key]
		if !known {
			if index = len(b.Series); index == MaxSeries {
				return fmt.Errorf("one step can take quantiles, distinct counts and lists of at most %d expressions", MaxSeries)
			}
			if b.series == nil {
				b.series = map[seriesKey]int{}
			}
			b.series[key], b.Series = index, append(b.Series, call.Args[0])
		}
		call.Series = index
		if !u.counted {
			call.Args = nil
		}
	}
	b.Calls = append(b.Calls, call)
	return nil
}

func asNumber(arg expr.Eval, source string, shortest bool) expr.Eval {
	return func(env *expr.Env) record.Value {
		v := arg(env)
		if v.Kind() != record.Number && !v.IsNull() {
			var err error
			if v, err = record.ToNumber(v); err != nil {
				return env.Fail(fmt.Errorf("%s: %w", source, err))
			}
		}
		if shortest {
			return v.Shortest()
		}
		return v
	}
}

func whereTrue(arg expr.Eval) expr.Eval {
	holds := expr.Condition(arg)
	return func(env *expr.Env) record.Value {
		if holds(env) {
			return record.BoolOf(true)
		}
		return record.NullValue()
	}
}
