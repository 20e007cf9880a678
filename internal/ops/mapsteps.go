package ops

import (
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Filter keeps the rows for which condition holds.
func Filter(condition expr.Eval) Step {
	holds := expr.Condition(condition)
	return func(next Run) Run {
		return func(e *Env) {
			if holds(&e.Env) {
				next(e)
			}
		}
	}
}

// Set puts a value in a slot.
func Set(slot record.Slot, value expr.Eval) Step {
	return func(next Run) Run {
		return func(e *Env) {
			e.Slots[slot] = value(&e.Env)
			next(e)
		}
	}
}

// Explode makes a row for each element of a list, with the element in slot.
func Explode(slot record.Slot, list expr.Eval) Step {
	return func(next Run) Run {
		return func(e *Env) {
			v := list(&e.Env)
			if !v.IsNull() && v.Kind() != record.List {
				e.Fail(fmt.Errorf("explode needs a list, and %s is %s", record.Describe(v), v.Kind().WithArticle()))
				return
			}
			for rest := v.Str(); rest != "" && e.Poll(); {
				e.Slots[slot], rest = record.Decode(rest)
				next(e)
			}
		}
	}
}
