package reducers

import (
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Children sort before their parents, so that a parent finds them gathered.
const (
	childSide byte = iota
	parentSide
)

// Nest gives each parent its children as a list. Each input has a Nest of its own to combine with,
// and any of them can fold and emit.
//
// An entry's key is the meeting place, the side, the child's order and the record. Its value is
// where the side and the record start, and then the key as it was.
type Nest struct {
	Within   Within
	IsParent bool
	Key      []expr.Eval
	Order    []Term
	// From is the shape of this input's records.
	From record.Shape
	// Record receives a parent, or a child that has none. Children receives the list.
	Record, Children record.Slot
}

type nestCombiner struct {
	*Nest
	Buffer
	keys []byte
}

// NewCombiner implements Reducer.
func (n *Nest) NewCombiner() Combiner {
	return &nestCombiner{Nest: n, Buffer: Buffer{
		Group: func(key, value []byte) []byte { return n.Within.group(key[:uvarint(value)]) }}}
}

func (c *nestCombiner) Stage(env *expr.Env) {
	key := c.Keys.Open()
	start := len(key)
	key, c.keys = appendKeyParts(c.Within.AppendKey(key, env.Slots), c.keys[:0], c.Key, env)
	value := binary.AppendUvarint(c.Values.Open(), uint64(len(key)-start))
	side := childSide
	if c.IsParent {
		side = parentSide
	}
	key = appendOrder(append(key, side), c.Order, env)
	c.Values.Close(append(binary.AppendUvarint(value, uint64(len(key)-start)), c.keys...))
	c.Keys.Close(c.From.AppendObject(key, env.Slots))
	c.Staged(env)
}

// Fold implements Reducer.
func (n *Nest) Fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// family is the children that met at one place.
type family struct {
	// entries has each child's entry key, and keys its key as it was.
	entries, keys state.Strings
	recordAt      []int
	adopted       []bool
	tooLong       bool
	list          []byte
}

func (f *family) reset() {
	f.entries.Truncate(0)
	f.keys.Truncate(0)
	f.recordAt, f.adopted, f.tooLong = f.recordAt[:0], f.adopted[:0], false
}

func (f *family) childrenOf(keys []byte) record.Value {
	f.list = f.list[:0]
	for i, at := range f.recordAt {
		if keysMatch(record.Borrow(keys), record.Borrow(f.keys.At(i))) {
			f.list, f.adopted[i] = append(f.list, f.entries.At(i)[at:]...), true
		}
	}
	return record.ListOf(record.Borrow(f.list))
}

// Emit implements Reducer.
func (n *Nest) Emit(in *state.Merge, _ *Shelf, env *expr.Env, emit func(key []byte) bool) {
	var place []byte
	var f family
	carrier := Carrier{Object: n.Record}
	orphan := func(entry []byte, recordAt int, keys []byte, cause string) bool {
		carrier.restore(entry[recordAt:], env.Slots)
		key := record.ListOf(record.Borrow(keys))
		if len(n.Key) == 1 {
			key, _ = record.Decode(key.Str())
		}
		env.Fail(fmt.Errorf(cause, record.Describe(key)))
		return emit(entry)
	}
	for in.Valid() {
		place = append(place[:0], in.Key()[:uvarint(in.Value())]...)
		for f.reset(); in.Under(place); in.Next() {
			_, value := cutCount(in.Value())
			recordAt, keys := cutCount(value)
			more := true
			switch {
			case in.Key()[len(place)] == parentSide:
				carrier.restore(in.Key()[recordAt:], env.Slots)
				if env.Slots[n.Children] = f.childrenOf(keys); f.tooLong {
					env.Fail(errListTooLong)
				}
				more = emit(in.Key())
			case !keysMatch(record.Borrow(keys), record.Borrow(keys)):
				more = orphan(in.Key(), int(recordAt), keys, "this child has no parent: its key is %s")
			case f.entries.Bytes() > maxListBytes:
				f.tooLong = true
				more = orphan(in.Key(), int(recordAt), keys, "the children with the key %s are larger than the limit of 1 GiB")
			default:
				f.entries.Add(in.Key())
				f.keys.Add(keys)
				f.recordAt, f.adopted = append(f.recordAt, int(recordAt)), append(f.adopted, false)
			}
			if !more {
				return
			}
		}
		for i, adopted := range f.adopted {
			if in.Err() != nil || !adopted && !orphan(f.entries.At(i), f.recordAt[i], f.keys.At(i), "this child has no parent: none has the key %s") {
				return
			}
		}
	}
}
