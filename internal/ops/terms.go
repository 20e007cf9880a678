package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Term is one expression to order by.
type Term struct {
	// Value gives the key that the expression's value orders as.
	Value      expr.Vector
	Descending bool
}

func appendOrder(dst []byte, order []Term, env *expr.Env) []byte {
	for i := range order {
		dst = record.AppendOrdered(dst, order[i].Value.Value(env), order[i].Descending)
	}
	return dst
}

// appendGroup writes the values that make a group.
func appendGroup(dst []byte, values []expr.Vector, env *expr.Env) []byte {
	for i := range values {
		dst = record.AppendKey(dst, values[i].Value(env))
	}
	return dst
}
