package ops

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/agg"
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
	Prefix   KeyPrefix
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
	SortBuffer
	keys []byte
}

// NewOperator implements Reducer.
func (n *Nest) NewOperator(host Host) Operator { return byWindow(n, &n.Prefix, host) }

// NewCombiner implements Reducer.
func (n *Nest) NewCombiner() Combiner {
	return &nestCombiner{Nest: n, SortBuffer: SortBuffer{
		Group: func(key, value []byte) []byte { return n.Prefix.group(key[:uvarint(value)]) }}}
}

func (c *nestCombiner) Push(env *expr.Env) {
	key := c.Keys.Begin()
	start := len(key)
	key, c.keys = appendKeyParts(c.Prefix.AppendKey(key, env.Slots), c.keys[:0], c.Key, env)
	value := binary.AppendUvarint(c.Values.Begin(), uint64(len(key)-start))
	side := childSide
	if c.IsParent {
		side = parentSide
	}
	key = appendOrder(append(key, side), c.Order, env)
	c.Values.End(append(binary.AppendUvarint(value, uint64(len(key)-start)), c.keys...))
	c.Keys.End(c.From.AppendObject(key, env.Slots))
	c.NotePushed(env)
}

func (n *Nest) fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// siblings is the children that met at one place.
type siblings struct {
	// children has for each where its record starts, the length of its key as it was, that key, and its entry's key.
	children *spillBuffer
	adopted  []bool
	// size counts towards agg.MaxListBytes.
	size          int
	tooLong       bool
	list, scratch []byte
}

func (f *siblings) reset() {
	f.children.clear()
	f.adopted, f.size, f.tooLong = f.adopted[:0], 0, false
}

func (f *siblings) add(entry []byte, recordAt int64, keys []byte) {
	const overheadBytes = 4
	f.scratch = binary.AppendUvarint(binary.AppendUvarint(f.scratch[:0], uint64(recordAt)), uint64(len(keys)))
	f.scratch = append(append(f.scratch, keys...), entry...)
	f.children.add(f.scratch)
	f.adopted, f.size = append(f.adopted, false), f.size+len(entry)+overheadBytes
}

func cutChild(child []byte) (entry []byte, recordAt int, keys []byte) {
	at, child := state.CutCount(child)
	keyBytes, child := state.CutCount(child)
	return child[keyBytes:], int(at), child[:keyBytes]
}

func (f *siblings) childrenOf(keys []byte) record.Value {
	f.list = f.list[:0]
	var i int
	for child := range f.children.all() {
		if entry, recordAt, own := cutChild(child); keysMatch(record.Borrow(keys), record.Borrow(own)) {
			f.list, f.adopted[i] = append(f.list, entry[recordAt:]...), true
		}
		i++
	}
	return record.ListOf(record.Borrow(f.list))
}

// orphans calls reject with each child that no parent has, and reports whether to go on.
func (f *siblings) orphans(reject func(entry []byte, recordAt int, keys []byte, cause string) bool) bool {
	if slices.Contains(f.adopted, false) {
		var i int
		for child := range f.children.all() {
			entry, recordAt, keys := cutChild(child)
			if !f.adopted[i] && !reject(entry, recordAt, keys, "this child has no parent: none has the key %s") {
				return false
			}
			i++
		}
	}
	return f.children.err == nil
}

func (n *Nest) emit(in *state.Merge, buffer *spillBuffer, env *expr.Env, emit Emit) {
	var place []byte
	f := siblings{children: buffer}
	codec := RecordCodec{Object: n.Record}
	orphan := func(entry []byte, recordAt int, keys []byte, cause string) bool {
		codec.restore(entry[recordAt:], env.Slots)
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
			_, value := state.CutCount(in.Value())
			recordAt, keys := state.CutCount(value)
			more := true
			switch {
			case in.Key()[len(place)] == parentSide:
				codec.restore(in.Key()[recordAt:], env.Slots)
				env.Slots[n.Children] = f.childrenOf(keys)
				if f.tooLong {
					env.Fail(agg.ErrListTooLong)
				}
				more = buffer.err == nil && emit(in.Key())
			case !keysMatch(record.Borrow(keys), record.Borrow(keys)):
				more = orphan(in.Key(), int(recordAt), keys, "this child has no parent: its key is %s")
			case f.size > agg.MaxListBytes:
				f.tooLong = true
				more = orphan(in.Key(), int(recordAt), keys, "the children with the key %s are larger than the limit of 1 GiB")
			default:
				f.add(in.Key(), recordAt, keys)
			}
			if !more {
				return
			}
		}
		if in.Err() != nil || !f.orphans(orphan) {
			return
		}
	}
}
