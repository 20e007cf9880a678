package expr

import (
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// A function that reads text, as number and time do, rejects a record whose text it cannot read. It
// gives null instead where the call is guarded: where the expression goes on to test it for null.
// That follows from the tree's shape alone, so nothing more is stored.

// guards reports whether an operator tests its ith operand for null. guarded says whether its own value is tested.
func guards(n *Node, i int, guarded bool) bool {
	switch {
	case n.Op == OpConditional:
		return guarded && i > 0
	case n.Op != OpBinary:
		return false
	case n.Name == "??":
		return guarded || i == 0
	}
	other := n.Args[1-i]
	return (n.Name == "==" || n.Name == "!=") && other.Op == OpLiteral && other.Value.IsNull()
}

// isBlank reports whether v is null, or text with nothing to read in it.
func isBlank(v record.Value) bool {
	return v.IsNull() || v.Kind() == record.Text && strings.TrimSpace(v.Str()) == ""
}

// unreadable returns what the call at hand gives for a value that it cannot read. why is asked only for a reject.
func (c *compiler) unreadable(why func(record.Value) error) func(*Env, record.Value) record.Value {
	guarded := c.guarded
	return func(e *Env, v record.Value) record.Value {
		if guarded || isBlank(v) {
			return record.NullValue()
		}
		return e.Fail(why(v))
	}
}
