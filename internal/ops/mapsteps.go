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

// Explode makes a row for each element of a list, with the element in slot. In a record of XML, which
// cannot tell the two apart, any other value is a list of one.
func Explode(slot record.Slot, list expr.Eval) Step { return explode(slot, list, false, "") }

// ExplodeXML is Explode for rows that a reduce step has made out of XML.
func ExplodeXML(slot record.Slot, list expr.Eval) Step { return explode(slot, list, true, "") }

// ExplodeUndeclared is Explode for rows that a reduce step has made out of records in any format.
func ExplodeUndeclared(slot record.Slot, list expr.Eval) Step {
	return explode(slot, list, false, "; if it is an XML element that occurs once, set input.format to xml")
}

func explode(slot record.Slot, list expr.Eval, fromXML bool, advice string) Step {
	return func(next Run) Run {
		return func(e *Env) {
			switch v := list(&e.Env); {
			case v.IsNull():
			case v.Kind() == record.List:
				for rest := v.Str(); rest != "" && e.Poll(); {
					e.Slots[slot], rest = record.Decode(rest)
					next(e)
				}
			case fromXML || e.FromXML:
				e.Slots[slot] = v
				next(e)
			default:
				e.Fail(fmt.Errorf("explode needs a list, and %s is %s%s", record.Describe(v), v.Kind().WithArticle(), advice))
			}
		}
	}
}
