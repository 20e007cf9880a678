package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

func (t *Top) newLosslessCombiner() Combiner {
	route := routeByValue(&t.Prefix)

	return &sortCombiner{&Sort{Prefix: t.Prefix, Order: t.Order, Records: t.Records, by: t.By},
		newSortBuffer(func(key, _ []byte) []byte { return route(key[:t.Prefix.length(key, len(t.By))]) })}
}

// topChanger keeps each group's items in a set: all of them if rows may leave, and otherwise those of the top.
// A row's key is its group and its position, so a row that moves is another.
type topChanger struct {
	*Updater
	step       *Top
	set, other state.KeyedSet
	// before has the top as it was, each item after its rank.
	before, losers         *spillBuffer
	group, item, tied, key []byte
}

func (t *Top) newChanger(u *Updater) changer {
	u.takesEntriesOf(t, &t.Prefix)
	u.route = routeByValue(&t.Prefix)
	return &topChanger{Updater: u, step: t, before: newSpillBuffer(u.host.Memory, u.host.BlockBytes), losers: newSpillBuffer(u.host.Memory, u.host.BlockBytes)}
}

func (c *topChanger) close() {
	c.before.clear()
	c.losers.clear()
}

// walk calls win with the items of the top in order. It calls lose, unless that is nil, with those that have no place in it.
func (c *topChanger) walk(win func(item []byte, rank int), lose func(item []byte, count int64)) {
	t, kept, rank := c.step, 0, 0
	for item, count := range c.set.All() {
		key, value := cutItem(item)
		order := key[:uvarint(value)-len(c.group)]
		for ; count > 0; count-- {
			tied := kept > 0 && bytes.Equal(order, c.tied)
			if tied && t.Unique || kept >= t.N && (!tied || !t.Ties) {
				break
			}
			kept++
			if !tied || !t.Ties {
				rank = kept
			}
			c.tied = append(c.tied[:0], order...)
			win(item, rank)
		}
		if count > 0 && lose != nil {
			lose(item, count)
		} else if count > 0 && kept >= t.N {
			return
		}
	}
}

func (c *topChanger) apply(in *changes) {
	for in.Valid() {
		c.group = append(c.group[:0], in.Key()[:c.step.Prefix.length(in.Key(), len(c.step.By))]...)
		c.change(in)
	}
}

func (c *topChanger) change(in *changes) {
	c.open(&c.set, rightItems, c.group)
	isNew := c.set.Total() == 0
	if c.sink != nil {
		c.walk(func(item []byte, rank int) {
			c.item = append(binary.AppendUvarint(c.item[:0], uint64(rank)), item...)
			c.before.add(c.item)
		}, nil)
	}
	for ; in.Under(c.group); in.Next() {
		c.item = appendItem(c.item[:0], in.Key()[len(c.group):], in.Value())
		c.set.Change(c.item, in.weight)
	}
	if !c.Retracts {
		c.prune()
	}
	c.set.Flush()
	if c.sink != nil {
		c.emitDifference()
	}
	from := c.step.Prefix.length(c.group, 0)
	switch isEmpty := c.set.Total() == 0; {
	case isNew && !isEmpty:
		c.table.Counts.Keys++
		c.closeWindow(&c.step.Prefix, c.group)
		c.watchSpelling(c.group, from, c.step.Checks, c.exists)
	case isEmpty && !isNew:
		c.table.Counts.Keys--
		c.forgetSpelling(c.group, from)
	}
}

func (c *topChanger) exists(group []byte) bool {
	c.open(&c.other, rightItems, group)
	return c.other.Total() > 0
}

func (c *topChanger) prune() {
	if c.set.Total() <= int64(c.step.N) && !c.step.Unique {
		return
	}
	c.walk(func([]byte, int) {}, func(item []byte, count int64) {
		c.item = append(binary.AppendUvarint(c.item[:0], uint64(count)), item...)
		c.losers.add(c.item)
	})
	for loser := range c.losers.all() {
		count, item := state.CutCount(loser)
		c.set.Change(item, -count)
	}
	state.AbortOn(c.losers.err)
	c.losers.clear()
}

// emitDifference compares the top with what it was, position by position.
func (c *topChanger) emitDifference() {
	before, position := c.before.reader(), 0
	c.walk(func(item []byte, rank int) {
		position++
		if old, found := before.next(); found {
			oldRank, oldItem := state.CutCount(old)
			if int(oldRank) == rank && bytes.Equal(oldItem, item) {
				return
			}
			c.emitRow(oldItem, int(oldRank), position, -1)
		}
		c.emitRow(item, rank, position, 1)
	}, nil)
	for old, found := before.next(); found; old, found = before.next() {
		position++
		rank, item := state.CutCount(old)
		c.emitRow(item, int(rank), position, -1)
	}
	state.AbortOn(c.before.err)
	c.before.clear()
}

func (c *topChanger) emitRow(item []byte, rank, position int, weight int64) {
	t, slots := c.step, c.env.Slots
	key, value := cutItem(item)
	t.Records.restoreTiebreak(key[uvarint(value)-len(c.group):], &c.scratch, slots)
	c.Out.Restore(c.group, slots)
	if t.Rank != record.NoSlot {
		slots[t.Rank] = record.Int(int64(rank))
	}
	decodeInto(c.group[t.Prefix.length(c.group, 0):], t.Identity[:len(t.By)], slots)
	slots[t.Identity[len(t.By)]] = record.Int(int64(position))
	c.key = appendCount(append(c.key[:0], c.group...), int64(position))
	c.emit(c.key, weight)
}

func (c *topChanger) expire(_ record.Instant, group []byte) {
	if c.exists(group) {
		c.other.Clear()
		c.table.Counts.Keys--
		c.forgetSpelling(group, c.step.Prefix.length(group, 0))
	}
}

func (c *topChanger) emitAll(weight int64) {
	for group := range c.groups(nil, rightItems) {
		c.group = append(c.group[:0], group...)
		c.open(&c.set, rightItems, group)
		position := 0
		c.walk(func(item []byte, rank int) {
			position++
			c.emitRow(item, rank, position, weight)
		}, nil)
	}
}

// sortChanger keeps nothing but the numbers of rows that are alike, since a row's key alone gives its place.
type sortChanger struct {
	*Updater
	step *Sort
}

func (s *Sort) newChanger(u *Updater) changer {
	u.takesEntriesOf(s, &s.Prefix)
	u.route = s.Prefix.group
	return &sortChanger{u, s}
}

func (c *sortChanger) apply(in *changes) {
	s := c.step
	for ; in.Valid(); in.Next() {
		key, lead := in.Key(), s.lead(in.Key(), in.Value())
		s.Records.restoreTiebreak(key[uvarint(in.Value()):], &c.scratch, c.env.Slots)
		c.Out.Restore(key, c.env.Slots)
		if c.Numbers {
			c.closeWindow(&s.Prefix, lead)
		}
		c.emitNumbered(lead, key, in.weight)
	}
}

func (c *sortChanger) expire(_ record.Instant, lead []byte) { c.forgetNumbers(lead) }

// emitAll has no rows of its own to emit. They are those of the step before it.
func (*sortChanger) emitAll(int64) {}
