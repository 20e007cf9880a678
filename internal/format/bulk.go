package format

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

// BulkReader is a Reader that can decode many records at once. It is given only chunks of valid text.
type BulkReader interface {
	Reader
	// Peek, FillWhole and Pass are as in Decoder.
	Peek(rows *vec.Rows)
	FillWhole(i int, row []record.Value)
	Pass()
}

// Peek decodes some of the next records into rows, as Next would, and does not move past them. It stops
// before one that is bad or unusual, and so may find none. It leaves the whole record's slot to FillWhole.
// The values borrow from the chunk or the decoder until the next Peek or Next.
func (d *Decoder) Peek(rows *vec.Rows) {
	rows.Len = 0
	if d.bulk != nil && d.scanning && d.valid {
		d.bulk.Peek(rows)
	}
}

// FillWhole sets the whole record's slot, if there is one, in row i of the last Peek.
func (d *Decoder) FillWhole(i int, row []record.Value) {
	if d.projection.Whole != record.NoSlot {
		d.bulk.FillWhole(i, row)
	}
}

// Pass moves past the records of the last Peek, of which there must be some. There is then no current record until Next.
func (d *Decoder) Pass() { d.bulk.Pass() }
