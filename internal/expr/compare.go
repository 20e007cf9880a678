package expr

import (
	"cmp"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// Equal is ==. Null equals null, numbers are equal by value, and a number equals text of the same
// spelling. A time equals what spells it, in UTC if it carries no zone. Lists are equal element by
// element, and objects field by field in any order.
func Equal(a, b record.Value) bool { return inUTC.equal(a, b) }

// inUTC is never changed.
var inUTC = newTimeReader(Options{})

func (r *timeReader) equal(a, b record.Value) bool {
	if a.Kind() > b.Kind() {
		a, b = b, a
	}
	switch x, y := a.Kind(), b.Kind(); {
	case x == record.Null || x == record.Bool:
		return x == y && a.IsTrue() == b.IsTrue()
	case x == record.Number && y == record.Number:
		return record.CompareNumbers(a, b) == 0
	case x == record.Number && y == record.Text:
		var buf [32]byte
		return string(record.AppendText(buf[:0], a)) == b.Str()
	case x == record.Time || y == record.Time:
		s, ok := r.try(a)
		t, ok2 := r.try(b)
		return ok && ok2 && s == t
	case x != y:
		return false
	case a.Str() == b.Str():
		return true
	case x == record.List:
		return r.equalLists(a.Str(), b.Str())
	default:
		return x == record.Object && r.equalObjects(a, b)
	}
}

func (r *timeReader) equalLists(a, b string) bool {
	for a != "" && b != "" {
		var x, y record.Value
		x, a = record.Decode(a)
		y, b = record.Decode(b)
		if !r.equal(x, y) {
			return false
		}
	}
	return a == b
}

type member struct {
	name  string
	value record.Value
}

func (r *timeReader) equalObjects(a, b record.Value) bool {
	return slices.EqualFunc(sortedMembers(a), sortedMembers(b), func(x, y member) bool {
		return x.name == y.name && r.equal(x.value, y.value)
	})
}

func sortedMembers(object record.Value) []member {
	var members []member
	for name, value := range object.Fields() {
		members = append(members, member{name, value})
	}
	slices.SortStableFunc(members, func(x, y member) int { return strings.Compare(x.name, y.name) })
	return members
}

func (c *compiler) equality(want bool, left, right operand) Eval {
	if left.constant {
		left, right = right, left
	}
	r, a, b, fixed := c.times, left.eval, right.eval, right.value
	if right.constant && fixed.Kind() == record.Text {
		text := fixed.Str()
		return func(e *Env) record.Value {
			v := a(e)
			if v.Kind() == record.Text {
				return record.BoolOf((v.Str() == text) == want)
			}
			return record.BoolOf(r.equal(v, fixed) == want)
		}
	}
	return func(e *Env) record.Value { return record.BoolOf(r.equal(a(e), b(e)) == want) }
}

func (c *compiler) ordering(name string, left, right operand) Eval {
	// holds is the result where the left is less, equal and greater.
	holds := [3]bool{name[0] == '<', len(name) == 2, name[0] == '>'}
	r, a, b, fixed := c.times, left.eval, right.eval, right.value
	general := func(e *Env, x, y record.Value) record.Value {
		order, ok := r.compare(e, x, y)
		if !ok {
			return record.NullValue()
		}
		return record.BoolOf(holds[order+1])
	}
	if right.constant && fixed.Kind() == record.Number {
		return func(e *Env) record.Value {
			v := a(e)
			if v.Kind() == record.Number {
				return record.BoolOf(holds[record.CompareNumbers(v, fixed)+1])
			}
			return general(e, v, fixed)
		}
	}
	return func(e *Env) record.Value { return general(e, a(e), b(e)) }
}

// compare orders two values for <. It reports false if one is null, or on failure.
func (r *timeReader) compare(e *Env, a, b record.Value) (int, bool) {
	switch x, y := a.Kind(), b.Kind(); {
	case x == record.Null || y == record.Null:
		return 0, false
	case x == record.Time || y == record.Time:
		s, ok := r.read(e, a)
		t, ok2 := r.read(e, b)
		return cmp.Compare(s, t), ok && ok2
	case x == record.Number || y == record.Number:
		if a, b = e.number(a), e.number(b); a.IsNull() || b.IsNull() {
			return 0, false
		}
		return record.CompareNumbers(a, b), true
	case x >= record.List && r.equal(a, b):
		return 0, true
	}
	return record.Compare(a, b), true
}
