package ops

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// JoinColumnsOf returns those of a join whose sides send only some values, or else nil.
func JoinColumnsOf(step Reducer) *JoinColumns {
	switch join := step.(type) {
	case *HashJoin:
		return &join.JoinColumns
	case *TimedJoin:
		return join.Columns
	}
	return nil
}

// joinConverter gives the records that such a join has kept the values that another job's sends. Its notes stay true.
type joinConverter struct {
	// slots has, by Side, the new place of each old value, or record.NoSlot.
	slots        [2][]record.Slot
	values       [2][]record.Value
	list, stored []byte
}

// newJoinConverter returns nil if there is nothing to convert.
func (d *Dealer) newJoinConverter() *joinConverter {
	from, to := JoinColumnsOf(d.From), JoinColumnsOf(d.To)
	if from == nil || slices.EqualFunc(from.Names[:], to.Names[:], slices.Equal) {
		return nil
	}
	c := new(joinConverter)
	for side, names := range from.Names {
		c.values[side] = make([]record.Value, len(to.Names[side]))
		for _, name := range names {
			slot := record.NoSlot
			if i := slices.Index(to.Names[side], name); i >= 0 {
				slot = record.Slot(i)
			}
			c.slots[side] = append(c.slots[side], slot)
		}
	}
	return c
}

// convert returns a list of values that is valid until the next.
func (c *joinConverter) convert(side Side, list []byte) []byte {
	record.DecodeCompact(record.Borrow(list), c.slots[side], c.values[side])
	c.list = record.AppendCompact(c.list[:0], c.values[side])
	return c.list
}

// tableValue converts that of a key of a TimedJoin's table, which starts with a group. It is valid until the next.
func (c *joinConverter) tableValue(step *TimedJoin, group, key, value []byte) []byte {
	side := Right
	if isPlace := len(key) == len(group); isPlace != step.AsOf {
		return value
	} else if !isPlace && key[len(group)] == leftEntry {
		side = Left
	}
	c.stored = c.stored[:0]
	for len(value) > 0 {
		var r sideRecord
		value = r.cut(value, group, side)
		r.fields = c.convert(side, r.fields)
		c.stored = r.append(c.stored, true)
	}
	return c.stored
}

// dealPacks routes the entries of a HashJoin, and converts their records. That may change their order.
func (d *Dealer) dealPacks(step *HashJoin, in *state.Merge, route *Router) error {
	bucketOf := func(key, _ []byte) []byte { return key[:step.Prefix.length(key, 0)+bucketBytes] }
	c := d.newJoinConverter()
	if c == nil {
		d.each(in, route, true, bucketOf)
		return nil
	}
	entries := d.Host.newSorter()
	defer entries.Clear()
	return state.Guard(func() error {
		for ; in.Valid(); in.Next() {
			key := in.Key()
			if len(in.Value()) > 0 {
				key = c.pack(key, len(bucketOf(key, nil))-bucketBytes)
			}
			entries.Add(key, in.Value())
		}
		sorted := entries.Drain()
		d.each(sorted, route, true, bucketOf)
		return sorted.Err()
	})
}

// pack converts the key of one, after a prefix of some length. It is valid until the next.
func (c *joinConverter) pack(key []byte, prefixBytes int) []byte {
	side, records := Side(key[prefixBytes+bucketBytes]), key[prefixBytes+packHeadBytes:]
	c.stored = append(c.stored[:0], key[:prefixBytes+packHeadBytes]...)
	for len(records) > 0 {
		var r joinRecord
		rest := r.cut(records)
		c.stored = append(append(c.stored, records[:len(records)-len(rest)-len(r.values)]...), c.convert(side, r.values)...)
		records = rest
	}
	return c.stored
}
