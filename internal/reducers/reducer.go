// Package reducers has the reduce steps, each as a combiner, a fold and an emitter.
//
// A combiner turns rows into sorted entries before the shuffle. The fold merges entries, and the
// emitter turns them into rows. Any split or order of the input gives the same rows in the same
// order. Nothing here does I/O.
package reducers

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// Reducer is one reduce step. It is immutable, and tasks share it.
type Reducer interface {
	NewCombiner() Combiner
	// Fold merges entries into fewer.
	Fold(in *state.Merge, out *state.Writer)
	// Emit puts each row into env's slots and calls emit, until that returns false. The rows'
	// keys give their order, and start as Within writes them. A row that cannot be made is
	// emitted too, with the error in env. The shelf starts empty.
	Emit(in *state.Merge, shelf *Shelf, env *expr.Env, emit func(key []byte) bool)
}

// Combiner gathers rows in a task, between two commits.
type Combiner interface {
	// Stage notes the row in env, whose values must stay valid until Apply or Discard. It ends
	// with a call of env.Staged.
	Stage(env *expr.Env)
	// Apply adds the staged rows, and Discard forgets them.
	Apply()
	Discard()
	// Bytes returns about how much memory the applied rows take.
	Bytes() int
	// Flush writes the entries in key order, and starts afresh.
	Flush(route Router)
}

// Router returns the writer for the partition of a group. Entries that must meet have one group.
type Router func(group []byte) *state.Writer

// all returns the writer of every partition. So many groups reach each of up to 256.
func (route Router) all() []*state.Writer {
	const groups = 4096
	var writers []*state.Writer
	seen, group := map[*state.Writer]bool{}, make([]byte, 2)
	for i := range uint16(groups) {
		binary.BigEndian.PutUint16(group, i)
		if w := route(group); !seen[w] {
			seen[w], writers = true, append(writers, w)
		}
	}
	return writers
}

// Within names the slots of what every reduce step works within: a window and an output.
// Either may be absent, with record.NoSlot. They are the start of each key.
type Within struct {
	Start, End, Output record.Slot
	// Scheme made the window.
	Scheme *windows.Scheme
	// ByPane is set if Start and End hold a pane, whose windows the reduce step must make.
	ByPane bool
}

// Nowhere is the Within of rows that have no window and no output.
func Nowhere() Within { return Within{Start: record.NoSlot, End: record.NoSlot, Output: record.NoSlot} }

// Windowed reports whether rows have a window.
func (w *Within) Windowed() bool { return w.End != record.NoSlot }

// AppendKey writes the start of a row's key.
func (w *Within) AppendKey(dst []byte, row []record.Value) []byte {
	if w.Windowed() {
		dst = windows.Window{Start: row[w.Start].Instant(), End: row[w.End].Instant()}.AppendKey(dst)
	}
	if w.Output != record.NoSlot {
		dst = record.Append(dst, row[w.Output])
	}
	return dst
}

// Restore is the inverse of AppendKey.
func (w *Within) Restore(key []byte, row []record.Value) {
	if w.Windowed() {
		window := windows.FromKey(key)
		row[w.Start], row[w.End] = w.Scheme.Value(window.Start), w.Scheme.Value(window.End)
		key = key[windows.KeyBytes:]
	}
	if w.Output != record.NoSlot {
		row[w.Output], _ = record.Decode(record.Borrow(key))
	}
}

// prefix returns the length of what AppendKey wrote at the start of key, and of some values after that.
func (w *Within) prefix(key []byte, values int) int {
	rest := record.Borrow(key)
	if w.Windowed() {
		rest = rest[windows.KeyBytes:]
	}
	if w.Output != record.NoSlot {
		values++
	}
	for range values {
		rest = record.Skip(rest)
	}
	return len(key) - len(rest)
}

// group returns the part of a group's key that picks its partition. Panes of one window must meet.
func (w *Within) group(key []byte) []byte {
	if w.ByPane {
		return key[windows.KeyBytes:]
	}
	return key
}

// Carrier takes whole records through a reduce step.
type Carrier struct {
	// From is the records' shape before the step.
	From record.Shape
	// Columns receive the values of From's columns, if it is closed and Object is record.NoSlot.
	Columns []record.Slot
	// Object otherwise receives the record as an object.
	Object record.Slot
}

func (c *Carrier) append(dst []byte, row []record.Value) []byte {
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

func (c *Carrier) restore(encoded []byte, row []record.Value) {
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
