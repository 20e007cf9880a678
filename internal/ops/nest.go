package ops

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Children sort before their parents.
const (
	childSide byte = iota
	parentSide
)

// Nest gives each parent its children as a list. Each input has a Nest of its own to combine with,
// and any of them can fold and emit.
//
// An entry's key is the meeting place, the side, the child's order, the record, and a parent's origin or a child's spellings.
// Its value is where the side and the record start, and then the key as it was.
type Nest struct {
	Prefix   KeyPrefix
	IsParent bool
	Key      []expr.Eval
	Order    []Term
	// From is the shape of this input's records.
	From record.Shape
	// Record receives a parent, or a child that has none. Children receives the list.
	Record, Children record.Slot
	// Origin is that of a parent.
	Origin Origin
	// Check notes whether any keys match.
	Check int
	// AnySpelling matches all keys that are equal, and prefers none that is spelled alike. Only a migration sets it.
	AnySpelling bool
	// awaitsParents leaves out the children that have none.
	awaitsParents bool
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
	return &nestCombiner{Nest: n, SortBuffer: newSortBuffer(func(key, value []byte) []byte { return n.Prefix.group(key[:uvarint(value)]) })}
}

func (c *nestCombiner) Push(env *expr.Env) {
	var key []byte
	key, c.keys = appendKeyParts(c.Prefix.AppendKey(c.key[:0], env.Slots), c.keys[:0], c.Key, env)
	c.value = binary.AppendUvarint(c.value[:0], uint64(len(key)))
	side := childSide
	if c.IsParent {
		side = parentSide
	}
	key = appendOrder(append(key, side), c.Order, env)
	c.value = append(binary.AppendUvarint(c.value, uint64(len(key))), c.keys...)
	if c.IsParent {
		c.key = c.Origin.append(c.From.AppendObject(key, env.Slots), env)
	} else {
		c.key = record.DeferSpellings(c.From.AppendObject(key, env.Slots), len(key))
	}
	c.push(env)
}

func (n *Nest) fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// nestEntry is an entry of Nest, as a spillBuffer keeps it.
type nestEntry struct {
	// entry is the entry's key, and key the record's as it was.
	entry, key []byte
	recordAt   int
}

func (e nestEntry) append(dst []byte) []byte {
	return append(state.AppendSized(binary.AppendUvarint(dst, uint64(e.recordAt)), e.key), e.entry...)
}

func cutNestEntry(b []byte) nestEntry {
	recordAt, b := state.CutCount(b)
	key, entry := state.CutSized(b)
	return nestEntry{entry, key, int(recordAt)}
}

// family is one call of Nest.emit, with the records that met at one place. A child looks for its parents as a lookup does for a row.
type family struct {
	*Nest
	env               *expr.Env
	emit              Emit
	children, parents *spillBuffer
	parentKeys        keyChoice
	// size counts towards agg.MaxListBytes.
	size          int
	tooLong       bool
	list, scratch []byte
}

func (n *Nest) emit(in *state.Merge, buffer *spillBuffer, env *expr.Env, emit Emit) {
	f := &family{Nest: n, env: env, emit: emit, children: buffer, parents: newSpillBuffer(buffer.memory, buffer.blockBytes),
		parentKeys: keyChoice{anySpelling: n.AnySpelling}}
	defer func() {
		buffer.err = cmp.Or(buffer.err, f.parents.err)
		f.parents.clear()
	}()
	var place []byte
	for going := true; going && in.Valid(); {
		place = append(place[:0], in.Key()[:uvarint(in.Value())]...)
		going = f.gather(in, place) && f.emitParents() && f.rejectOrphans()
	}
}

// gather, emitParents and rejectOrphans report whether to go on.
func (f *family) gather(in *state.Merge, place []byte) bool {
	f.children.clear()
	f.parents.clear()
	f.parentKeys.reset()
	f.size, f.tooLong = 0, false
	for ; in.Under(place); in.Next() {
		_, value := state.CutCount(in.Value())
		recordAt, key := state.CutCount(value)
		e, going := nestEntry{in.Key(), key, int(recordAt)}, true
		isParent := e.entry[len(place)] == parentSide
		if !isParent {
			e.entry = f.withSpellings(e)
		}
		f.scratch = e.append(f.scratch[:0])
		switch {
		case isParent:
			f.parentKeys.add(key)
			f.parents.add(f.scratch)
		case !keysMatch(record.Borrow(key), record.Borrow(key)):
			going = f.reject(e, fmt.Errorf("this child has no parent: its key is %s", DescribeKey(key)))
		case f.size > agg.MaxListBytes:
			f.tooLong = true
			going = f.reject(e, fmt.Errorf("the children with the key %s are larger than the limit of 1 GiB", DescribeKey(key)))
		default:
			const overheadBytes = 4
			f.children.add(f.scratch)
			f.size += len(e.entry) + overheadBytes
		}
		if !going {
			return false
		}
	}
	return in.Err() == nil && f.parents.err == nil
}

// withSpellings returns a child's entry with its record as it was.
func (f *family) withSpellings(child nestEntry) []byte {
	stored := record.Borrow(child.entry[child.recordAt:])
	if record.AllShortest(stored) {
		return child.entry[:len(child.entry)-1]
	}
	deferred := record.Skip(stored)
	restored, _ := record.RestoreSpellings(stored[:len(stored)-len(deferred)], deferred, &f.scratch)
	f.list = append(append(f.list[:0], child.entry[:child.recordAt]...), restored...)
	return f.list
}

func (f *family) emitParents() bool {
	for stored := range f.parents.all() {
		parent := cutNestEntry(stored)
		own := f.parentKeys.add(parent.key)
		f.list = f.list[:0]
		for stored := range f.children.all() {
			child := cutNestEntry(stored)
			if _, ambiguous := f.parentKeys.choose(child.key); ambiguous == nil && f.parentKeys.chosen[own] {
				f.list = append(f.list, child.entry[child.recordAt:]...)
			}
		}
		noteMatch(f.env, f.Check, Left, parent.key, len(f.list) > 0)
		var origin string
		f.env.Slots[f.Record], origin = record.Decode(record.Borrow(parent.entry[parent.recordAt:]))
		f.Origin.restore(origin, f.env.Slots)
		f.env.Slots[f.Children] = record.ListOf(record.Borrow(f.list))
		if f.tooLong {
			f.env.Fail(agg.ErrListTooLong)
		}
		if f.children.err != nil || !f.emit(parent.entry) {
			return false
		}
	}
	return f.parents.err == nil
}

func (f *family) rejectOrphans() bool {
	for stored := range f.children.all() {
		child := cutNestEntry(stored)
		found, cause := f.parentKeys.choose(child.key)
		noteMatch(f.env, f.Check, Right, child.key, found)
		if !found {
			cause = fmt.Errorf("this child has no parent: none has the key %s", DescribeKey(child.key))
		}
		if cause != nil && !f.awaitsParents && !f.reject(child, cause) {
			return false
		}
	}
	return f.children.err == nil
}

func (f *family) reject(child nestEntry, cause error) bool {
	f.env.Slots[f.Record], _ = record.Decode(record.Borrow(child.entry[child.recordAt:]))
	f.env.Fail(cause)
	return f.emit(child.entry)
}
