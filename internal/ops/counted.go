package ops

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Counted is the reduce steps that work on equal records: `distinct: all` keeps one of each, and
// `shuffle` emits each copy at a random place.
//
// An entry's key is the record. Its value is the number of copies and then, if the key is the
// canonical form of a record that was written another way, the smallest of those ways.
type Counted struct {
	Prefix  KeyPrefix
	Records RecordCodec
	Shuffle bool
	Seed    uint64
}

type copies struct {
	count uint64
	// written is empty where it equals the key.
	written []byte
}

func (c *copies) add(key, written []byte, count uint64) {
	if c.count == 0 || bytes.Compare(either(written, key), either(c.written, key)) < 0 {
		c.written = append(c.written[:0], written...)
	}
	c.count += count
}

func (c *copies) append(dst []byte) []byte {
	return append(binary.AppendUvarint(dst, c.count), c.written...)
}

func either(b, otherwise []byte) []byte {
	if len(b) > 0 {
		return b
	}
	return otherwise
}

type countedCombiner struct {
	*Counted
	records state.Table
	copies  state.Column[copies]
	// pushed has two strings for each row: its key, and the record as written if that differs.
	pushed  state.Strings
	written []byte
	fields  []field
}

// NewOperator implements Reducer.
func (c *Counted) NewOperator(host Host) Operator { return byWindow(c, &c.Prefix, host) }

// NewCombiner implements Reducer.
func (c *Counted) NewCombiner() Combiner { return &countedCombiner{Counted: c} }

func (c *countedCombiner) Push(env *expr.Env) {
	key := c.Prefix.AppendKey(c.pushed.Begin(), env.Slots)
	c.written = c.written[:0]
	if c.Shuffle || c.Records.Object == record.NoSlot {
		key = c.Records.append(key, env.Slots)
	} else {
		start := len(key)
		c.written = c.Records.append(c.written, env.Slots)
		object, _ := record.Decode(record.Borrow(c.written))
		key = c.appendCanonical(key, object)
		if bytes.Equal(key[start:], c.written) {
			c.written = c.written[:0]
		}
	}
	c.pushed.End(key)
	c.pushed.Add(c.written)
	env.NotePushed(c.pushed.Bytes(), c.pushed.Bytes())
}

type field struct {
	name  string
	value record.Value
}

// appendCanonical encodes v with the fields of its objects sorted and their nulls left out,
// since neither the order of fields nor a missing one makes a record another.
func (c *countedCombiner) appendCanonical(dst []byte, v record.Value) []byte {
	switch v.Kind() {
	case record.List:
		dst = append(dst, record.BeginList)
		for element := range v.Elements() {
			dst = c.appendCanonical(dst, element)
		}
	case record.Object:
		start := len(c.fields)
		for name, value := range v.Fields() {
			if !value.IsNull() {
				c.fields = append(c.fields, field{name, value})
			}
		}
		fields := c.fields[start:]
		slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
		dst = append(dst, record.BeginObject)
		for _, f := range fields {
			dst = c.appendCanonical(record.AppendName(dst, f.name), f.value)
		}
		c.fields = c.fields[:start]
	default:
		return record.Append(dst, v)
	}
	return append(dst, record.End)
}

func (c *countedCombiner) Apply() {
	for i := 0; i < c.pushed.Len(); i += 2 {
		key, written := c.pushed.At(i), c.pushed.At(i+1)
		n, added := c.records.Add(key)
		if added {
			c.copies.Grow()
			c.copies.ExtraBytes += len(written) + sortingBytes
		}
		c.copies.At[n].add(key[c.Prefix.length(key, 0):], written, 1)
	}
	c.Discard()
}

func (c *countedCombiner) Discard() { c.pushed.Truncate(0) }

func (c *countedCombiner) Bytes() int { return c.records.Bytes() + c.copies.Bytes() }

func (c *countedCombiner) Flush(route *Router) {
	var value []byte
	for _, n := range c.records.Keys.Sorted() {
		key := c.records.Keys.At(int(n))
		value = c.copies.At[n].append(value[:0])
		route.To(c.Prefix.group(key)).Add(key, value)
	}
	c.records.Reset()
	c.copies.Reset()
}

// each calls visit for each distinct record, until that returns false.
func (c *Counted) each(in *state.Merge, visit func(key []byte, prefix int, all *copies) bool) {
	var key []byte
	var all copies
	for in.Valid() {
		key = append(key[:0], in.Key()...)
		prefix := c.Prefix.length(key, 0)
		for all.count = 0; in.At(key); in.Next() {
			count, written := state.CutCount(in.Value())
			all.add(key[prefix:], written, uint64(count))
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
	var order []byte
	hash := xxhash.New()
	c.each(in, func(key []byte, prefix int, all *copies) bool {
		written := either(all.written, key[prefix:])
		c.Records.restore(written, env.Slots)
		if !c.Shuffle {
			order = append(append(order[:0], key[:prefix]...), written...)
			return emit(order)
		}
		hash.ResetWithSeed(c.Seed)
		_, _ = hash.Write(key) // a hash takes all bytes
		// The record's own hash follows a copy's place, to order those whose places collide.
		var place [16]byte
		binary.BigEndian.PutUint64(place[:], hash.Sum64())
		for k := range all.count {
			binary.BigEndian.PutUint64(place[8:], k)
			order = binary.BigEndian.AppendUint64(append(order[:0], key[:prefix]...), xxhash.Sum64(place[:]))
			order = append(order, place[:8]...)
			if !emit(order) {
				return false
			}
		}
		return true
	})
}
