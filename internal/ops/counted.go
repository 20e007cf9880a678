package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Counted is the reduce steps that work on equal records: `distinct: all` keeps one of each, and
// `shuffle` emits each copy at a random place.
//
// An entry's key is the record, and its value the number of copies. For `shuffle` the origin follows the record.
// For `distinct` the key is the record's canonical form, and the count is followed by the smallest
// way in which it was written, as an object, unless that is the key, and by the earliest origin.
type Counted struct {
	Prefix  KeyPrefix
	Records RecordCodec
	Shuffle bool
	Seed    uint64
	// Checks has, for `distinct`, the check that notes two spellings of one number.
	Checks []int
}

type copies struct {
	count uint64
	// written is empty where it equals the key.
	written, origin []byte
}

// add takes what follows the count in an entry's value.
func (c *copies) add(codec *RecordCodec, key, rest []byte, count uint64) {
	var written []byte
	if len(rest) > 0 && rest[0] == record.BeginObject {
		written = rest[:len(rest)-len(record.Skip(record.Borrow(rest)))]
	}
	origin := rest[len(written):]
	if c.count == 0 || asWritten(codec, written, key) < asWritten(codec, c.written, key) {
		c.written = append(c.written[:0], written...)
	}
	if c.count == 0 || precedes(origin, c.origin) {
		c.origin = append(c.origin[:0], origin...)
	}
	c.count += count
}

// precedes orders encoded origins, with those that are null or missing last.
func precedes(a, b []byte) bool {
	aKnown, bKnown := len(a) > 1, len(b) > 1
	if aKnown != bKnown {
		return aKnown
	}
	return bytes.Compare(a, b) < 0
}

func (c *copies) append(dst []byte) []byte {
	return append(append(binary.AppendUvarint(dst, c.count), c.written...), c.origin...)
}

// asWritten returns a record as its codec writes it.
func asWritten(codec *RecordCodec, written, key []byte) string {
	switch {
	case len(written) == 0:
		return record.Borrow(key)
	case codec.Object == record.NoSlot:
		return record.Borrow(written[1 : len(written)-1])
	}
	return record.Borrow(written)
}

type countedCombiner struct {
	*Counted
	records state.Index
	sorter  state.Sorter
	copies  state.Column[copies]
	// pushed has two strings for each row: its key, and what follows the count in its value.
	pushed    state.Strings
	scratch   []byte
	canonical canonicalWriter
}

// NewOperator implements Reducer.
func (c *Counted) NewOperator(host Host) Operator { return byWindow(c, &c.Prefix, host) }

// NewCombiner implements Reducer.
func (c *Counted) NewCombiner() Combiner { return &countedCombiner{Counted: c} }

func (c *countedCombiner) Push(env *expr.Env) {
	key, rest := c.Prefix.AppendKey(c.pushed.Begin(), env.Slots), c.scratch[:0]
	start := len(key)
	switch {
	case c.Shuffle:
		key = c.Records.Origin.append(c.Records.append(key, env.Slots), env)
	case c.Records.Object == record.NoSlot:
		rest = append(c.Records.append(append(rest, record.BeginObject), env.Slots), record.End)
		key = record.Respell(key, record.Borrow(rest[1:len(rest)-1]), record.Value.AsKey)
	default:
		rest = c.Records.append(rest, env.Slots)
		key = c.canonical.append(key, record.ObjectOf(record.Borrow(rest[1:len(rest)-1])))
	}
	if !c.Shuffle {
		if asWritten(&c.Records, rest, nil) == record.Borrow(key[start:]) {
			rest = rest[:0]
		}
		rest = c.Records.Origin.append(rest, env)
	}
	c.pushed.End(key)
	c.pushed.Add(rest)
	c.scratch = rest
	env.NotePushed(c.pushed.Bytes(), c.pushed.Bytes())
}

func (c *countedCombiner) Apply() {
	for i := 0; i < c.pushed.Len(); i += 2 {
		key, rest := c.pushed.At(i), c.pushed.At(i+1)
		n, added := c.records.Add(key)
		if added {
			c.copies.Grow()
			c.copies.ExtraBytes += len(rest) + state.SortingBytes
		}
		c.copies.At[n].add(&c.Records, key[c.Prefix.length(key, 0):], rest, 1)
	}
	c.Discard()
}

func (c *countedCombiner) Discard() { c.pushed.Truncate(0) }

func (c *countedCombiner) Bytes() int { return c.records.Bytes() + c.copies.Bytes() }

func (c *countedCombiner) Flush(route *Router) {
	var value []byte
	c.records.Each(&c.sorter, func(n int, key []byte) {
		value = c.copies.At[n].append(value[:0])
		route.To(c.group(key, &c.scratch)).Add(key, value)
	})
	c.records.Reset()
	c.copies.Reset()
}

// group returns what picks the partition of an entry. It may use scratch.
func (c *Counted) group(key []byte, scratch *[]byte) []byte {
	return c.Prefix.valueGroup(key[:c.groupBytes(key, nil)], scratch)
}

// each calls visit for each distinct record, until that returns false.
func (c *Counted) each(in *state.Merge, visit func(key []byte, prefix int, all *copies) bool) {
	var key []byte
	var all copies
	for in.Valid() {
		key = append(key[:0], in.Key()...)
		prefix := c.Prefix.length(key, 0)
		for all.count = 0; in.At(key); in.Next() {
			count, rest := state.CutCount(in.Value())
			all.add(&c.Records, key[prefix:], rest, uint64(count))
		}
		if in.Err() != nil || !visit(key, prefix, &all) {
			return
		}
	}
}

func (c *Counted) fold(in *state.Merge, out *state.Writer) {
	var value []byte
	c.each(in, func(key []byte, _ int, all *copies) bool {
		value = all.append(value[:0])
		out.Add(key, value)
		return true
	})
}

// emit gives keys that are not in order. The rows are sorted on their way out.
func (c *Counted) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	if c.Shuffle {
		c.emitShuffled(in, env, emit)
		return
	}
	var order []byte
	var records spellingWatch
	c.each(in, func(key []byte, prefix int, all *copies) bool {
		records.see(key, prefix, c.Checks, env)
		written := asWritten(&c.Records, all.written, key[prefix:])
		c.Records.restore(written, env.Slots)
		c.Records.Origin.restore(record.Borrow(all.origin), env.Slots)
		order = append(append(order[:0], key[:prefix]...), written...)
		return emit(order)
	})
}

// emitShuffled gives each copy a place that depends on the seed, on how its record prints, and on its number among the copies.
func (c *Counted) emitShuffled(in *state.Merge, env *expr.Env, emit Emit) {
	var order, printed, last []byte
	var number uint64
	hash := xxhash.New()
	c.each(in, func(key []byte, prefix int, all *copies) bool {
		values, origin := record.Borrow(key[prefix:]), ""
		if c.Records.Origin.Value != nil {
			values, origin = c.Records.cut(values)
		}
		c.Records.restore(values, env.Slots)
		c.Records.Origin.restore(origin, env.Slots)
		if own := key[:prefix+len(values)]; !bytes.Equal(own, last) {
			last, number = append(last[:0], own...), 0
		}
		printed = record.Respell(append(printed[:0], key[:prefix]...), values, record.Value.Untyped)
		// Records that only print alike get the same places, and this orders them.
		var twin byte
		if len(printed) != len(last) {
			twin = byte(xxhash.Sum64(last)) | 1
		}
		hash.ResetWithSeed(c.Seed)
		_, _ = hash.Write(printed) // a hash takes all bytes
		// The record's own hash follows a copy's place, to order those whose places collide.
		var place [16]byte
		binary.BigEndian.PutUint64(place[:], hash.Sum64())
		for range all.count {
			binary.BigEndian.PutUint64(place[8:], number)
			number++
			order = binary.BigEndian.AppendUint64(append(order[:0], key[:prefix]...), xxhash.Sum64(place[:]))
			order = append(append(order, place[:8]...), twin)
			if !emit(order) {
				return false
			}
		}
		return true
	})
}
