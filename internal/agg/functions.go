package agg

import (
	"fmt"
	"math/big"
	"slices"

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
	// Series is set if the function reads the distinct values of its argument, in order, with Read.
	// It is given the argument with Add too only if Counted is set.
	Series, Counted bool
	// New takes the call's Fraction, or nil.
	New func(q *big.Rat) Accumulator
}

// All returns every aggregate function, in the order for a manual.
func All() []Function {
	return []Function{
		count(),
		countIf(),
		sum(),
		avg(),
		minimum(),
		maximum(),
		variance(),
		stddev(),
		median(),
		quantile(),
		approxQuantile(),
		countDistinct(),
		approxCountDistinct(),
		list(),
		set(),
		argMin(),
		argMax(),
		first(),
		last(),
	}
}

// Find returns the function of a name.
func Find(name string) (Function, bool) {
	all := All()
	if i := slices.IndexFunc(all, func(f Function) bool { return f.Name == name }); i >= 0 {
		return all[i], true
	}
	return Function{}, false
}

// Argument returns a call's first argument as the function takes it. source names the call in rejects.
func (f *Function) Argument(arg expr.Eval, source string) expr.Eval {
	switch f.Takes {
	case Numbers:
		return asNumber(arg, source, f.Series)
	case Conditions:
		return whereTrue(arg)
	}
	return arg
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
