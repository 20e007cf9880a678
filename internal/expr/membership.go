package expr

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
)

func (c *compiler) in(item Eval, among operand) Eval {
	r, collection := c.times, among.eval
	c.check(among, func(e *Env, v record.Value) { r.holds(e, v, record.Int(0)) })
	set, ok := newLiteralSet(among.value)
	if !ok {
		return func(e *Env) record.Value {
			v := item(e)
			return r.holds(e, collection(e), v)
		}
	}
	return func(e *Env) record.Value {
		switch v := item(e); v.Kind() {
		case record.Text:
			return record.BoolOf(set.spellings[v.Str()])
		case record.Number:
			return record.BoolOf(set.hasNumber(v))
		default:
			return r.holds(e, collection(e), v)
		}
	}
}

// holds returns whether a list has an element equal to v, or an object a field named v.
// For null it gives null, unless the list holds null or empty text.
func (r *timeReader) holds(e *Env, collection, v record.Value) record.Value {
	switch collection.Kind() {
	case record.List:
		for element := range collection.Elements() {
			if !e.visit() {
				return record.NullValue()
			}
			if r.equal(element, v) || v.IsNull() && isEmpty(element) {
				return record.BoolOf(true)
			}
		}
		if v.IsNull() {
			return record.NullValue()
		}
		return record.BoolOf(false)
	case record.Object:
		name, ok := e.text(v)
		if !ok {
			return record.NullValue()
		}
		return record.BoolOf(!collection.Field(name).Missing())
	default:
		return e.wrongKind(collection, "a list or an object; to look within text, write a contains b")
	}
}

// literalSet answers as holds does, with no pass over the list.
type literalSet struct {
	// spellings has the texts, and the numbers as spelled.
	spellings map[string]bool
	numbers   []record.Value
	hasTexts  bool
}

// newLiteralSet takes a list with no times and no bools, since they equal texts of many spellings.
func newLiteralSet(list record.Value) (*literalSet, bool) {
	s := &literalSet{spellings: map[string]bool{}}
	for element := range list.Elements() {
		switch element.Kind() {
		case record.Time, record.Bool:
			return nil, false
		case record.Text:
			s.spellings[element.Str()], s.hasTexts = true, true
		case record.Number:
			s.numbers = append(s.numbers, element)
			s.spellings[string(record.AppendText(nil, element))] = true
		}
	}
	slices.SortFunc(s.numbers, record.CompareNumbers)
	return s, list.Kind() == record.List
}

func (s *literalSet) hasNumber(n record.Value) bool {
	if _, found := slices.BinarySearchFunc(s.numbers, n, record.CompareNumbers); found || !s.hasTexts {
		return found
	}
	var buf [32]byte
	return s.spellings[string(record.AppendText(buf[:0], n))] || s.spellings[string(record.AppendText(buf[:0], n.AsKey()))]
}
