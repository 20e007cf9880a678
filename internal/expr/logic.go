package expr

import "github.com/riffle/riffle/internal/record"

// Condition returns whether eval gives true. Null is false, and any other kind fails.
func Condition(eval Eval) func(*Env) bool {
	return func(e *Env) bool { return e.truth(eval(e)).IsTrue() }
}

// truth returns a bool as it is, and otherwise null.
func (e *Env) truth(v record.Value) record.Value {
	if v.Kind() == record.Bool {
		return v
	}
	return e.wrongKind(v, "true or false; a condition is a comparison, such as x > 0 or x != null")
}

func not(operand Eval) Eval {
	return func(e *Env) record.Value {
		v := e.truth(operand(e))
		if v.IsNull() {
			return v
		}
		return record.BoolOf(!v.IsTrue())
	}
}

// connective is `or` if true settles it, and `and` if false does. Null is SQL's unknown.
func connective(settles bool, left, right Eval) Eval {
	return func(e *Env) record.Value {
		a := e.truth(left(e))
		if !a.IsNull() && a.IsTrue() == settles {
			return a
		}
		b := e.truth(right(e))
		if a.IsNull() && b.IsTrue() != settles {
			return a
		}
		return b
	}
}

func conditional(condition, then, otherwise Eval) Eval {
	return func(e *Env) record.Value {
		if e.truth(condition(e)).IsTrue() {
			return present(then(e))
		}
		return present(otherwise(e))
	}
}

func coalesce(left, right Eval) Eval {
	return func(e *Env) record.Value {
		if v := left(e); !v.IsNull() {
			return v
		}
		return present(right(e))
	}
}
