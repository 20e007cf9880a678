package ops

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// Namer names a lookup's columns in a record.
type Namer struct {
	plain []string
	// prefixed, unless it is nil, has each name after LookupPrefix, which spares building that for each record.
	prefixed []string
}

// NewNamer returns a Namer of the given columns.
func NewNamer(columns []record.Column) *Namer {
	n := new(Namer)
	for _, column := range columns {
		n.plain, n.prefixed = append(n.plain, column.Name), append(n.prefixed, LookupPrefix+column.Name)
	}
	return n
}

// Append appends each column's name in a record for whose fields has is true.
func (n *Namer) Append(names []string, has func(name string) bool) []string {
	for i, name := range n.plain {
		if has(name) {
			for name = n.withPrefix(i); has(name) || slices.Contains(names, name) || slices.Contains(n.plain, name); {
				name = LookupPrefix + name
			}
		}
		names = append(names, name)
	}
	return names
}

func (n *Namer) withPrefix(i int) string {
	if n.prefixed == nil {
		return LookupPrefix + n.plain[i]
	}
	return n.prefixed[i]
}

// Extend puts in a slot the record of the given shape, with a lookup's columns after its own fields.
func Extend(slot record.Slot, shape record.Shape, columns []record.Column) Step {
	namer := NewNamer(columns)
	return func(next Run) Run {
		return func(e *Env) {
			e.names = namer.Append(e.names[:0], e.beginExtended(&shape).has)
			for i, column := range columns {
				e.scratch = record.AppendField(e.scratch, e.names[i], e.Slots[column.Slot])
			}
			e.Slots[slot] = record.ObjectOf(e.Keep(e.scratch[1:]))
			next(e)
		}
	}
}

// ExtendByObject is Extend for columns that are the fields of the object in a slot. taken are
// names that the rows have outside the shape.
func ExtendByObject(slot record.Slot, shape record.Shape, added record.Slot, taken []string) Step {
	return func(next Run) Run {
		return func(e *Env) {
			own := e.beginExtended(&shape)
			e.names = appendFieldNames(e.names[:0], e.Slots[added])
			count := len(e.names)
			namer := Namer{plain: e.names[:count]}
			names := namer.Append(e.names[count:], func(name string) bool { return own.has(name) || slices.Contains(taken, name) })
			e.names = append(e.names, names...)
			for _, v := range e.Slots[added].Fields() {
				e.scratch, names = record.AppendField(e.scratch, names[0], v), names[1:]
			}
			e.Slots[slot] = record.ObjectOf(e.Keep(e.scratch[1:]))
			next(e)
		}
	}
}

// ownFields are the encoded fields that a record has before a lookup.
type ownFields string

func (f ownFields) has(name string) bool { return !record.ObjectOf(string(f)).Field(name).Missing() }

// beginExtended puts the record of a shape in e.scratch, as an object that has not ended.
func (e *Env) beginExtended(shape *record.Shape) ownFields {
	e.scratch = shape.AppendObject(e.scratch[:0], e.Slots)
	e.scratch = e.scratch[:len(e.scratch)-1]
	return ownFields(record.Borrow(e.scratch[1:]))
}
