package ops

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/riffle/riffle/internal/state"
)

// An item is an entry as a set keeps it: its key, less what it has from its group, its value, and that value's size backwards.
// Items order as their entries do.

func appendItem(dst, key, value []byte) []byte {
	dst = append(append(dst, key...), value...)
	end := len(dst)
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	slices.Reverse(dst[end:])
	return dst
}

func cutItem(item []byte) (key, value []byte) {
	size, end := 0, len(item)
	for shift := 0; ; shift += 7 {
		end--
		size |= int(item[end]&0x7F) << shift
		if item[end] < 0x80 {
			return item[:end-size], item[end-size : end]
		}
	}
}

// itemKeys says how the key of an item follows from what its entry's has after the group.
type itemKeys struct {
	// If leadBytes is set, some keys have only so many, and others start with those. An item then has a byte after them that says which.
	leadBytes int
}

func (k itemKeys) appendItem(dst, key, value []byte) []byte {
	if k.leadBytes > 0 {
		dst = append(append(dst, key[:k.leadBytes]...), byte(min(len(key)-k.leadBytes, 1)))
	}
	return appendItem(dst, key[k.leadBytes:], value)
}

// appendKey is the inverse of appendItem. It also returns the value.
func (k itemKeys) appendKey(dst, item []byte) (key, value []byte) {
	key, value = cutItem(item)
	if k.leadBytes > 0 {
		dst, key = append(dst, key[:k.leadBytes]...), key[k.leadBytes+1:]
	}
	return append(dst, key...), value
}

// groupChanges is how the items of one group, or of one side of it, change in an update.
type groupChanges struct {
	group []byte
	side  Side
	// items has each after its weight.
	items *spillBuffer
	// first and last are the least and the greatest of them.
	first, last       []byte
	inserts, retracts bool
}

// all ranges over the items in order, with their weights.
func (c *groupChanges) all() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		for stored := range c.items.all() {
			if weight, size := binary.Varint(stored); !yield(stored[size:], weight) {
				return
			}
		}
		state.AbortOn(c.items.err)
	}
}

// applyTo changes a set by the items that are inserted, or else by those that are retracted.
func (c *groupChanges) applyTo(set *state.KeyedSet, inserted bool) {
	if inserted && !c.inserts || !inserted && !c.retracts {
		return
	}
	for item, weight := range c.all() {
		if weight > 0 == inserted {
			set.Change(item, weight)
		}
	}
	set.Flush()
}

// grouper gathers items that come in order into groupChanges, without those whose weights cancel out.
type grouper struct {
	groupChanges
	take func(*groupChanges)
	// item is the last, and weight its sum so far.
	item, scratch []byte
	weight        int64
}

func newGrouper(host Host, take func(*groupChanges)) *grouper {
	return &grouper{groupChanges: groupChanges{items: newSpillBuffer(host.Memory, host.BlockBytes)}, take: take}
}

func (g *grouper) add(group []byte, side Side, item []byte, weight int64) {
	if side != g.side || !bytes.Equal(group, g.group) {
		g.finish()
		g.group, g.side = append(g.group[:0], group...), side
	}
	if !bytes.Equal(item, g.item) {
		g.endItem()
		g.item = append(g.item[:0], item...)
	}
	g.weight += weight
}

func (g *grouper) endItem() {
	if g.weight == 0 {
		return
	}
	if !g.inserts && !g.retracts {
		g.first = append(g.first[:0], g.item...)
	}
	g.scratch = append(binary.AppendVarint(g.scratch[:0], g.weight), g.item...)
	g.items.add(g.scratch)
	g.last = append(g.last[:0], g.item...)
	g.inserts, g.retracts, g.weight = g.inserts || g.weight > 0, g.retracts || g.weight < 0, 0
}

// finish must follow the last item.
func (g *grouper) finish() {
	g.endItem()
	if g.inserts || g.retracts {
		g.take(&g.groupChanges)
	}
	g.items.clear()
	g.inserts, g.retracts = false, false
}

// addAll takes the entries of a step whose keys start with their groups. Those with one key may differ in their values.
func (g *grouper) addAll(in *changes, host Host, keys itemKeys, groupBytes func(key, value []byte) int) {
	defer g.items.clear()
	alike := host.newSorter()
	defer alike.Clear()
	var key, item []byte
	for in.Valid() {
		key = append(key[:0], in.Key()...)
		group := key[:groupBytes(key, in.Value())]
		for ; in.At(key); in.Next() {
			item = keys.appendItem(item[:0], key[len(group):], in.Value())
			alike.Add(item, []byte{byte(in.weight)})
		}
		for item, weight := range alike.All() {
			g.add(group, Right, item, int64(int8(weight[0])))
		}
		alike.Clear()
	}
	g.finish()
}

// addSequence takes the entries of a Sequence, whose items have their whole keys. Its notes go to note, and then noted is called.
// Sides count only if bySide is set.
func (g *grouper) addSequence(in *changes, host Host, bySide bool, note func(note []byte, weight int64), noted func()) {
	defer g.items.clear()
	byGroup := host.newSorter()
	defer byGroup.Clear()
	var key, value []byte
	for ; in.Valid(); in.Next() {
		var parts entryParts
		if !parts.read(in.Key(), in.Value()) {
			note(in.Key()[len(noteHead):], in.weight)
			continue
		}
		key = append(append(key[:0], in.Key()[parts.groupAt:parts.groupEnd]...), byte(Right))
		if bySide {
			key[len(key)-1] = in.Key()[parts.groupEnd]
		}
		value = binary.AppendUvarint(append(value[:0], byte(in.weight)), uint64(len(key)))
		key = appendItem(key, in.Key(), in.Value())
		byGroup.Add(key, value)
	}
	if noted != nil {
		noted()
	}
	for key, value := range byGroup.All() {
		itemAt := uvarint(value[1:])
		g.add(key[:itemAt-1], Side(key[itemAt-1]), key[itemAt:], int64(int8(value[0])))
	}
	g.finish()
}

// cutSequenced reads an item of a Sequence.
func (s *Sequence) cutSequenced(item []byte, r *sequenced) {
	var parts entryParts
	key, value := cutItem(item)
	parts.read(key, value)
	s.cut(key, &parts, r)
}

// sample has some items of one group, on which a step is run twice: as they were before an update, and as they are after it.
type sample struct {
	// Each item has its count, and which of those runs it is in.
	items state.SpillSorter
	// unchanged, retracted and inserted are set if there are any such.
	unchanged, retracted, inserted bool
	value                          []byte
}

// The runs that an item is in.
const (
	inBoth   = 0
	inBefore = -1
	inAfter  = 1
)

func (s *sample) add(item []byte, count int64, runs int8) {
	s.value = binary.AppendUvarint(append(s.value[:0], byte(runs)), uint64(count))
	s.items.Add(item, s.value)
	s.unchanged, s.retracted, s.inserted = s.unchanged || runs == inBoth, s.retracted || runs == inBefore, s.inserted || runs == inAfter
}

// addUnchanged takes items until one is such that stop holds. That may be nil.
func (s *sample) addUnchanged(items iter.Seq2[[]byte, int64], stop func(item []byte) bool) {
	for item, count := range items {
		if stop != nil && stop(item) {
			return
		}
		s.add(item, count, inBoth)
	}
}

func (s *sample) addChanges(c *groupChanges) {
	for item, weight := range c.all() {
		s.add(item, weight*sign(weight), int8(sign(weight)))
	}
}

// in ranges over the items of one run in order, each as often as it counts.
func (s *sample) in(run int8) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for item, value := range s.items.All() {
			if runs := int8(value[0]); runs != inBoth && runs != run {
				continue
			}
			for range uvarint(value[1:]) {
				if !yield(item) {
					return
				}
			}
		}
	}
}

func (s *sample) clear() {
	s.items.Clear()
	s.unchanged, s.retracted, s.inserted = false, false, false
}

// firstOf returns a copy of the first of some items, or nil.
func firstOf(items iter.Seq2[[]byte, int64]) []byte {
	for item := range items {
		return bytes.Clone(item)
	}
	return nil
}

// dropWhile removes a set's least items for as long as they are such.
func dropWhile(set *state.KeyedSet, such func(item []byte) bool) {
	var least []byte
	for set.Total() > 0 {
		var count int64
		for item, n := range set.All() {
			least, count = append(least[:0], item...), n
			break
		}
		if !such(least) {
			break
		}
		set.Change(least, -count)
	}
	set.Flush()
}
