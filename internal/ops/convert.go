package ops

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// CarriedValue says where a record of an earlier job has one of the values that come through a step.
type CarriedValue struct {
	// From is its place among the values that the record has, or negative if it lacks it.
	From int
	// Field, unless it is empty, names it within the object in that place.
	Field string
	// Columns are fields that the record has beside the object in that place, and that now belong in it. Their slots are places too.
	Columns []record.Column
}

// recordConverter gives the records that one job's step has kept the layout of another's.
type recordConverter struct {
	from, to *Sequence
	carried  []CarriedValue
	// had and has are the arguments of a Running.
	had, has []argument
	// join is set for a TimedJoin.
	join           *joinConverter
	changesNothing bool

	old, next                []record.Value
	slots                    []record.Slot
	key, value, list, object []byte
}

func (d *Dealer) newConverter() *recordConverter {
	c := &recordConverter{from: d.From.(Sequencer).Sequenced(), to: d.To.(Sequencer).Sequenced(), carried: d.Carried}
	switch step := d.To.(type) {
	case *Running:
		c.had, c.has = d.From.(*Running).arguments(), step.arguments()
	case *TimedJoin:
		c.join = d.newJoinConverter()
		c.changesNothing = c.join == nil
	case *EmptyWindows, *SessionRecords:
		c.changesNothing = true
	}
	c.old, c.next = make([]record.Value, len(c.from.To)+len(c.had)), make([]record.Value, len(c.carried)+len(c.has))
	for i := range c.old {
		c.slots = append(c.slots, record.Slot(i))
	}
	return c
}

// entry returns a record's key and value, which are valid until the next. Entries with different heads keep their order.
func (c *recordConverter) entry(key []byte, parts entryParts) (_, _ []byte) {
	var r sequenced
	c.from.cut(key, &parts, &r)
	c.key = append(c.key[:0], key[:max(parts.groupEnd+1, parts.headEnd)]...)
	if (c.from.Origin == nil) != (c.to.Origin == nil) {
		c.key = c.appendTie(c.key[:parts.groupEnd+1], &r)
		parts.headEnd = int64(len(c.key))
	}
	if c.to.Pace != windows.ByTime && c.to.Time.Eval != nil {
		c.key = record.AppendInstant(c.key, r.time)
	}
	if c.join != nil {
		spelled, values := state.CutSized(r.values)
		c.key = append(state.AppendSized(c.key, spelled), c.join.convert(Side(r.side), values)...)
	} else {
		c.key = append(c.key, c.values(r.values)...)
	}
	c.value = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(c.value[:0], uint64(parts.groupAt)), uint64(parts.groupEnd)), uint64(parts.headEnd))
	return c.key, c.value
}

// appendTie writes a tie of the other kind. It orders as r's among the old records, and before those of the new job.
func (c *recordConverter) appendTie(dst []byte, r *sequenced) []byte {
	first := make([]byte, messagePlaceBytes)
	if c.to.Origin == nil {
		return append(append(dst, first...), r.tie...)
	}
	dst = record.AppendName(record.Append(dst, record.TimeOf(r.time)), string(append(first, r.tie...)))
	return append(record.Append(dst, record.Int(1)), record.End)
}

// values returns a list of values that is valid until the next.
func (c *recordConverter) values(list []byte) []byte {
	clear(c.old)
	record.DecodeCompact(record.Borrow(list), c.slots, c.old)
	for i, value := range c.carried {
		switch {
		case value.From < 0:
			c.next[i] = record.Value{}
		case value.Field != "":
			c.next[i] = c.old[value.From].Field(value.Field)
		case len(value.Columns) > 0:
			shape := record.Shape{Object: record.Slot(value.From), Trailing: value.Columns}
			c.object = shape.AppendObject(c.object[:0], c.old)
			c.next[i], _ = record.Decode(record.Borrow(c.object))
		default:
			c.next[i] = c.old[value.From]
		}
	}
	for i, had := range c.had {
		v := c.old[len(c.from.To)+i]
		if v.Missing() && had.carriedTo != record.NoSlot {
			v = c.old[slices.Index(c.from.To, had.carriedTo)]
		}
		if c.has[i].carriedTo != record.NoSlot {
			v = cmp.Or(v, record.NullValue())
		}
		c.next[len(c.carried)+i] = v
	}
	c.list = record.AppendCompact(c.list[:0], c.next)
	return c.list
}

// convertItems converts the records that an Updater keeps. What undoes them goes by their heads, which stay as they are.
func (c *recordConverter) convertItems(u *Updater) {
	items := u.host.newSorter()
	defer items.Clear()
	var set state.KeyedSet
	var converted, count []byte
	for _, kind := range []entryKind{rightItems, leftItems} {
		for group := range u.groups(nil, kind) {
			u.open(&set, kind, group)
			for item, n := range set.All() {
				key, value := c.anyEntry(cutItem(item))
				converted, count = appendItem(converted[:0], key, value), binary.AppendUvarint(count[:0], uint64(n))
				items.Add(converted, count)
			}
			set.Clear()
			for item, n := range items.All() {
				set.Change(item, int64(uvarint(n)))
			}
			set.Flush()
			items.Clear()
		}
	}
}

// anyEntry is entry for one that may be a note.
func (c *recordConverter) anyEntry(key, value []byte) (_, _ []byte) {
	var parts entryParts
	if !parts.read(key, value) {
		return key, value
	}
	return c.entry(key, parts)
}

// ConvertEntries gives a run of entries for From, which is a Sequencer, the layout that they have for To.
func (d *Dealer) ConvertEntries(blocks []state.Block) (converted []state.Block, err error) {
	c := d.newConverter()

	entries := SortBuffer{Group: NoGroup}
	for _, b := range blocks {
		if !b.Each(func(key, value []byte) { entries.Entries.Add(c.anyEntry(key, value)) }) {
			return nil, state.ErrCorrupt
		}
	}
	route := NewRouter(1, d.Host.BlockBytes)
	entries.Flush(route)
	return route.Runs()[0], nil
}
