package ops

import (
	"github.com/riffle/riffle/internal/record"
)

// RecordCodec takes whole records through a reduce step.
type RecordCodec struct {
	// From is the records' shape before the step.
	From record.Shape
	// Columns receive the values of From's columns, if it is closed and Object is record.NoSlot.
	Columns []record.Slot
	// Object otherwise receives the record as an object.
	Object record.Slot
}

func (c *RecordCodec) append(dst []byte, row []record.Value) []byte {
	if c.Object != record.NoSlot {
		return c.From.AppendObject(dst, row)
	}
	for _, column := range c.From.Leading {
		dst = record.Append(dst, row[column.Slot])
	}
	for _, column := range c.From.Trailing {
		dst = record.Append(dst, row[column.Slot])
	}
	return dst
}

func (c *RecordCodec) restore(encoded []byte, row []record.Value) {
	if c.Object != record.NoSlot {
		// The object is all of encoded, so its end need not be searched for.
		row[c.Object] = record.ObjectOf(record.Borrow(encoded[1 : len(encoded)-1]))
		return
	}
	decodeInto(encoded, c.Columns, row)
}

func decodeInto(encoded []byte, slots []record.Slot, row []record.Value) {
	rest := record.Borrow(encoded)
	for _, slot := range slots {
		row[slot], rest = record.Decode(rest)
	}
}
