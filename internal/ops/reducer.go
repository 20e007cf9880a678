package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Reducer is one reduce step. It is immutable, and tasks share it.
type Reducer interface {
	// NewCombiner returns the part that runs before the shuffle, and NewOperator the part that runs after it.
	NewCombiner() Combiner
	NewOperator(Host) Operator
}

// merger is a reduce step that works on its entries in the order of their keys.
type merger interface {
	// fold merges entries into fewer.
	fold(in *state.Merge, out *state.Writer)
	// emit puts each row into env's slots and calls emit, as Operator.Advance does. The buffer starts empty.
	emit(in *state.Merge, buffer *spillBuffer, env *expr.Env, emit Emit)
}

// Combiner gathers rows in a task, between two commits.
type Combiner interface {
	Gatherer
	// Bytes returns about how much memory the applied rows take.
	Bytes() int
	// Flush writes the entries in key order, and starts afresh.
	Flush(route *Router)
}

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

// Term is one expression to order by.
type Term struct {
	Value      expr.Eval
	Descending bool
}

func appendOrder(dst []byte, order []Term, env *expr.Env) []byte {
	for _, term := range order {
		dst = record.AppendOrdered(dst, term.Value(env), term.Descending)
	}
	return dst
}

func appendValues(dst []byte, values []expr.Eval, env *expr.Env) []byte {
	for _, value := range values {
		dst = record.Append(dst, value(env))
	}
	return dst
}
