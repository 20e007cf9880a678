package record

import (
	"slices"
	"strings"
)

// Slot is an index into a row: the []Value in which one record passes through map steps.
type Slot int

// NoSlot stands where a row has no place for something.
const NoSlot Slot = -1

// Projection says which parts of a record a job reads, and into which slots a reader puts them.
type Projection struct {
	// Fields have distinct paths. One path may lead into another's value.
	Fields []Field
	// Whole receives the entire record as an object, unless it is NoSlot.
	Whole Slot
	// Needs are what the job counts on. A table's header must meet them all,
	// and one that no record meets is warned of.
	Needs []Need
	// Shared are needs that another input may meet instead.
	Shared []Need
}

// Field is one value to read: a top-level field, or a path through nested objects.
type Field struct {
	Path []string
	Slot Slot
}

// Name is the path as a job writes it.
func (f Field) Name() string { return strings.Join(f.Path, ".") }

// Need is met by any one of some fields, given as indexes into Fields. There are several where a
// job's words have several readings: `user-agent` needs a field of that name, or else `user`.
// The first is the one to name in a message.
type Need []int

// Unmet returns the first field of each need that none of the fields at hand meets, once each.
func (p *Projection) Unmet(has func(field int) bool) []Field {
	var unmet []Field
	for _, need := range p.Needs {
		first := p.Fields[need[0]]
		if !slices.ContainsFunc(need, has) && !slices.ContainsFunc(unmet, func(f Field) bool { return f.Slot == first.Slot }) {
			unmet = append(unmet, first)
		}
	}
	return unmet
}
