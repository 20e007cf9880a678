// Package vec has the rows that pass through a chain together, so that each step is one tight loop over them.
//
// Their values fit the processor's nearest caches. Nothing here does I/O.
package vec

import "github.com/riffle/riffle/internal/record"

// MaxRows is how many rows there are at most.
const MaxRows = 256

// maxValues makes wide rows fewer.
const maxValues = 4096

// Rows has the slots of some consecutive records, row after row. So a loop can go down one column,
// and any row is also the slots that an expression reads.
type Rows struct {
	// Values has room for all rows, of Width slots each. The first Len are in use.
	Values     []record.Value
	Width, Len int
}

// NewRows returns room for some rows with so many slots.
func NewRows(slots int) *Rows {
	width := max(slots, 1)
	return &Rows{Values: make([]record.Value, width*min(max(maxValues/width, 1), MaxRows)), Width: width}
}

// Cap returns how many rows there is room for.
func (r *Rows) Cap() int { return len(r.Values) / r.Width }

// Row returns the slots of a row.
func (r *Rows) Row(i int) []record.Value { return r.Values[i*r.Width:][:r.Width] }

// At returns one slot of a row.
func (r *Rows) At(i int, slot record.Slot) *record.Value { return &r.Values[i*r.Width+int(slot)] }

// Has reports whether some row has a value in a slot, if only a null.
func (r *Rows) Has(slot record.Slot) bool {
	for i := range r.Len {
		if !r.At(i, slot).Missing() {
			return true
		}
	}
	return false
}
