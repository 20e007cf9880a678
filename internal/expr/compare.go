package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/riffle/riffle/internal/record"
)

// Equal is == on values that are not null. Numbers are equal by value. A number equals text of the same
// spelling, and a bool text that spells it in any letter case. A time equals what spells it, in UTC if it carries no zone. Lists are equal element by
// element, and objects field by field in any order.
func Equal(a, b record.Value) bool { return inUTC.equal(a, b) }

// inUTC is never changed.
var inUTC = newTimeReader(Options{})

func (r *timeReader) equal(a, b record.Value) bool {
	if a.Kind() > b.Kind() {
		a, b = b, a
	}
	switch x, y := a.Kind(), b.Kind(); {
	case x == record.Bool && y == record.Text:
		return strings.EqualFold(b.Str(), strconv.FormatBool(a.IsTrue()))
	case x == record.Null || x == record.Bool:
		return x == y && a.IsTrue() == b.IsTrue()
	case x == record.Number && y == record.Number:
		return record.CompareNumbers(a, b) == 0
	case x == record.Number && y == record.Text:
		var buf [32]byte
		return string(record.AppendText(buf[:0], a)) == b.Str() || string(record.AppendText(buf[:0], a.AsKey())) == b.Str()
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

// isEmpty reports whether v is null or empty text, which a table does not tell apart.
func isEmpty(v record.Value) bool { return v.IsNull() || v.Kind() == record.Text && v.Str() == "" }

// equality counts null as empty text, except where the job asks for null by name.
func (c *compiler) equality(want bool, left, right operand) Eval {
	if left.constant && (!right.constant || left.value.IsNull()) {
		left, right = right, left
	}
	r, a, b, fixed := c.times, left.eval, right.eval, right.value
	switch {
	case !right.constant:
	case fixed.IsNull():
		return func(e *Env) record.Value { return record.BoolOf(a(e).IsNull() == want) }
	case fixed.Kind() == record.Text && fixed.Str() != "":
		text := fixed.Str()
		return func(e *Env) record.Value {
			v := a(e)
			if v.Kind() == record.Text {
				return record.BoolOf((v.Str() == text) == want)
			}
			return record.BoolOf(r.equal(v, fixed) == want)
		}
	}
	return func(e *Env) record.Value {
		x, y := a(e), b(e)
		return record.BoolOf((r.equal(x, y) || isEmpty(x) && isEmpty(y)) == want)
	}
}
