package ops

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
)

// Namer names a lookup's columns in a record.
type Namer struct{ plain, prefixed []string }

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
			for name = n.prefixed[i]; has(name) || slices.Contains(names, name) || slices.Contains(n.plain, name); {
				name = LookupPrefix + name
			}
		}
		names = append(names, name)
	}
	return names
}

// Extend puts in a slot the record of the given shape, with a lookup's columns after its own fields.
func Extend(slot record.Slot, shape record.Shape, columns []record.Column) Step {
	namer := NewNamer(columns)
	return func(next Run) Run {
		return func(e *Env) {
			e.scratch = shape.AppendObject(e.scratch[:0], e.Slots)
			own := record.ObjectOf(record.Borrow(e.scratch[1 : len(e.scratch)-1]))
			e.names = namer.Append(e.names[:0], func(name string) bool { return !own.Field(name).Missing() })
			e.scratch = e.scratch[:len(e.scratch)-1]
			for i, column := range columns {
				e.scratch = record.AppendField(e.scratch, e.names[i], e.Slots[column.Slot])
			}
			e.Slots[slot] = record.ObjectOf(e.Keep(e.scratch[1:]))
			next(e)
		}
	}
}
