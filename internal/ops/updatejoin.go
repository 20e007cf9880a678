package ops

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// joinKind is what a joinChanger needs of a join with times, or of one without.
type joinKind interface {
	// read gives an update's entries to the changer.
	read(in *changes, to *grouper)
	// spelling returns the key of an item's record as it was.
	spelling(item []byte) []byte
	// addUnchanged adds to the sample the unchanged items on which the rows of some changes depend, or whose own rows depend on those.
	addUnchanged(c *groupChanges)
	// pairEach emits the rows of each change with its weight, if no row depends on other records than its two. It reports whether that is so.
	pairEach(c *groupChanges, names *naming) bool
	// run emits the rows of some of a group's items, with the fields so named.
	run(group []byte, names *naming, items iter.Seq[[]byte], emit Emit)
	// changed and expire free the items that can match no more.
	changed(c *groupChanges)
	expire(group []byte)
	// isFinal reports whether the row that run has just made can change no more.
	isFinal() bool
}

// joinChanger keeps a set of items for each side of a meeting place. It takes one side's changes at a time, runs the join
// on those and on as few of the other items as it can, before and after, and emits the difference.
type joinChanger struct {
	*Updater
	kind joinKind
	join *Join
	// sets has those of the group at hand, by Side. mixed is set if one of them has had several spellings of its key.
	sets   [2]state.KeyedSet
	mixed  bool
	sample sample

	// notes has those of the fields of the records of prefix, if loaded is set, and names what follows from them.
	notes  state.KeyedSet
	prefix []byte
	loaded bool
	names  *naming
	// pendingNotes has those of an update, with their weights.
	pendingNotes state.SpillSorter
}

func (u *Updater) newJoinChanger(join *Join) *joinChanger {
	c := &joinChanger{Updater: u, join: join}
	c.sample.items, c.pendingNotes = u.host.newSorter(), u.host.newSorter()
	return c
}

func (c *joinChanger) close() {
	c.sample.clear()
	c.pendingNotes.Clear()
}

func (c *joinChanger) apply(in *changes) { c.kind.read(in, newGrouper(c.host, c.change)) }

func (c *joinChanger) openGroup(group []byte) (isEmpty bool) {
	c.open(&c.sets[Right], rightItems, group)
	c.open(&c.sets[Left], leftItems, group)
	c.mixed = false
	if c.table.Counts.Respelled > 0 {
		_, c.mixed = c.table.Get(nil, c.ownKey(mixedKind, group))
	}
	return c.isEmpty()
}

func (c *joinChanger) isEmpty() bool { return c.sets[Left].Total()+c.sets[Right].Total() == 0 }

// watchSpellings notes if the changes spell the key in another way than their side has.
func (c *joinChanger) watchSpellings(changes *groupChanges) {
	if c.mixed {
		return
	}
	first := changes.first
	if own := &c.sets[changes.side]; own.Total() > 0 {
		first = own.At(0)
	}
	usual := c.kind.spelling(first)
	for item := range changes.all() {
		c.mixed = c.mixed || !bytes.Equal(c.kind.spelling(item), usual)
	}
	if c.mixed {
		c.table.Put(c.ownKey(mixedKind, changes.group), nil, false)
		c.table.Counts.Respelled++
	}
}

// tracksMatches reports whether a record of a side has a row that depends on whether it has any match.
func (c *joinChanger) tracksMatches(side Side) bool {
	return c.join.Type.KeepsUnmatched(side) || side == Left && c.join.Type == SemiJoin
}

func (c *joinChanger) sampleAll() {
	c.sample.addUnchanged(c.sets[Right].All(), nil)
	c.sample.addUnchanged(c.sets[Left].All(), nil)
}

// sampleAnyTime is joinKind.addUnchanged for a join in which times do not decide what matches.
func (c *joinChanger) sampleAnyTime(changes *groupChanges) {
	own, other := &c.sets[changes.side], &c.sets[1-changes.side]
	if c.join.TestsPairs {
		c.sample.addUnchanged(other.All(), nil)
		if c.tracksMatches(1-changes.side) && other.Total() > 0 {
			c.sample.addUnchanged(own.All(), nil)
		}
		return
	}
	// Any record of a side then matches all of the other's, so the first stands for the rest.
	var first []byte
	if c.tracksMatches(1-changes.side) && other.Total() > 0 {
		first = firstOf(own.All())
	}
	switch {
	case !c.join.Type.Pairs() && changes.side == Left:
		first = firstOf(other.All())
	case !c.join.Type.Pairs() && first != nil && bytes.Compare(first, changes.first) <= 0:
		return
	default:
		c.sample.addUnchanged(other.All(), nil)
	}
	if first != nil {
		c.sample.add(first, 1, inBoth)
	}
}

func (c *joinChanger) change(changes *groupChanges) {
	group, own := changes.group, &c.sets[changes.side]
	isNew := c.openGroup(group)
	c.watchSpellings(changes)
	changes.applyTo(own, false)
	if !c.replays() {
		c.emitChanges(changes)
	}
	changes.applyTo(own, true)
	c.kind.changed(changes)
	if isNew {
		c.table.Counts.Keys++
		c.closeWindow(&c.join.Prefix, group)
	} else if c.isEmpty() {
		c.forget(group)
	}
}

func (c *joinChanger) emitChanges(changes *groupChanges) {
	group := changes.group
	switch {
	case !matchesItself(group[c.join.Prefix.length(group, 0):]):
	case c.mixed:
		c.sampleAll()
	case c.kind.pairEach(changes, c.namesOf(group)):
		return
	default:
		c.kind.addUnchanged(changes)
	}
	c.sample.addChanges(changes)
	// Records of one side alone have no rows, unless they have some for no match.
	rowsIn := func(run int8, hasChanges bool) func(Emit) {
		if !hasChanges && (!c.sample.unchanged || !c.mixed && !c.tracksMatches(1-changes.side) && !c.samplesOwnSide()) {
			return nil
		}
		return func(emit Emit) { c.kind.run(group, c.namesOf(group), c.sample.in(run), emit) }
	}
	c.diff(group, rowsIn(inBefore, changes.retracts), rowsIn(inAfter, changes.inserts))
	c.sample.clear()
}

// samplesOwnSide reports whether a sample may have unchanged items of the side that changes, though it tracks no matches of the other.
func (c *joinChanger) samplesOwnSide() bool {
	timed, isTimed := c.Reducer.(*TimedJoin)
	return isTimed && timed.AsOf
}

func (c *joinChanger) forget(group []byte) {
	c.table.Counts.Keys--
	c.forgetNumbers(group)
	if c.mixed {
		c.table.Delete(c.ownKey(mixedKind, group))
		c.table.Counts.Respelled--
	}
}

func (c *joinChanger) expire(_ record.Instant, group []byte) {
	if c.isPrefix(group) {
		c.open(&c.notes, notesKind, group)
		c.notes.Clear()
		c.loaded = false
		return
	}
	if c.openGroup(group) {
		return
	}
	if c.join.Prefix.Windowed() && record.ReadInstant(group) <= c.closed {
		c.sets[Left].Clear()
		c.sets[Right].Clear()
	} else {
		c.kind.expire(group)
	}
	if c.isEmpty() {
		c.forget(group)
	}
}

// openRows returns a function that emits those of the rows of the group at hand that may yet change.
func (c *joinChanger) openRows(group []byte, names *naming) func(Emit) {
	return func(emit Emit) {
		c.kind.run(group, names, c.sample.in(inBoth), func(key []byte) bool {
			if !c.kind.isFinal() {
				return emit(key)
			}
			c.env.Reset()
			return true
		})
	}
}

func (c *joinChanger) emitAll(weight int64) {
	for group := range c.groups(nil, rightItems, leftItems) {
		c.openGroup(group)
		c.sampleAll()
		c.emitAgain(c.openRows(group, c.namesOf(group)), weight)
		c.sample.clear()
	}
}

// namesOf returns how a group's rows name their fields. That is the same in all windows of a join with times.
func (c *joinChanger) namesOf(group []byte) *naming {
	if _, timed := c.Reducer.(*TimedJoin); timed {
		group = nil
	} else {
		group = group[:c.join.Prefix.length(group, 0)]
	}
	c.loadNotes(group)
	return c.names
}

func (c *joinChanger) loadNotes(prefix []byte) {
	if !c.loaded || !bytes.Equal(prefix, c.prefix) {
		c.prefix, c.loaded = append(c.prefix[:0], prefix...), true
		c.open(&c.notes, notesKind, prefix)
		c.names = c.readNames()
	}
}

func (c *joinChanger) readNames() *naming {
	fields := &c.join.Fields
	names := [2][]string{slices.Clone(fields.Known[0]), slices.Clone(fields.Known[1])}
	var seen [2]state.Index
	for note := range c.notes.All() {
		side, name := note[0], note[fieldHeadBytes-1:]
		if _, added := seen[side].Add(name); added && len(names[side]) <= maxJoinFields {
			names[side] = append(names[side], string(name))
		}
	}
	n := new(naming)
	n.set(fields, names)
	return n
}

// note takes the side, the position and the name of a field that some records of the prefix at hand have.
func (c *joinChanger) note(note []byte, weight int64) {
	if c.Retracts {
		countAt := len(note) - noteCountBytes
		note, weight = note[:countAt], weight*int64(binary.BigEndian.Uint64(note[countAt:]))
	}
	c.pendingNotes.Add(note, binary.AppendVarint(c.scratch[:0], weight))
}

// rename follows the notes of an update. If they change how rows name their fields, it corrects all rows of the prefix.
func (c *joinChanger) rename() {
	if c.pendingNotes.Empty() {
		return
	}
	if c.notes.Total() == 0 && len(c.prefix) > 0 {
		c.closeWindow(&c.join.Prefix, c.prefix)
	}
	distinct := c.notes.Distinct()
	moved := applyNotes(&c.pendingNotes, &c.notes)
	if !moved && distinct == c.notes.Distinct() {
		return
	}
	before := c.names
	c.names = c.readNames()
	if c.replays() || c.table.Counts.Keys == 0 || slices.Equal(before.names[Left], c.names.names[Left]) && slices.Equal(before.names[Right], c.names.names[Right]) {
		return
	}
	for group := range c.groups(c.prefix, rightItems, leftItems) {
		c.openGroup(group)
		c.sampleAll()
		c.diff(group, c.openRows(group, before), c.openRows(group, c.names))
		c.sample.clear()
	}
}

// applyNotes changes a set by some notes with their weights, which it drops. It reports whether any has come or gone.
func applyNotes(notes *state.SpillSorter, set *state.KeyedSet) (moved bool) {
	for _, inserted := range []bool{true, false} {
		for note, value := range notes.All() {
			if weight, _ := binary.Varint(value); weight > 0 == inserted {
				count, _ := set.Change(note, weight)
				moved = moved || count == 0 || count == weight
			}
		}
	}
	set.Flush()
	notes.Clear()
	return moved
}

// plainJoin is the joinKind of a Join.
type plainJoin struct {
	*joinChanger
	joiner *joiner
	named  *naming
}

func (j *Join) newLosslessCombiner() Combiner {
	c := j.NewCombiner().(*joinCombiner)
	c.counting = true
	return c
}

func (j *Join) newChanger(u *Updater) changer {
	u.takesEntriesOf(j, &j.Prefix)
	u.route = j.Prefix.group
	c := u.newJoinChanger(j)
	p := &plainJoin{joinChanger: c, joiner: j.newJoiner(newSpillBuffer(u.host.Memory, u.host.BlockBytes), nil, nil)}
	p.joiner.byContent, c.kind = true, p
	return c
}

func (p *plainJoin) read(in *changes, to *grouper) {
	defer to.items.clear()
	var item []byte
	for in.Valid() {
		if len(in.Value()) > 0 {
			key := in.Key()
			place := key[:uvarint(in.Value())]
			item = appendItem(item[:0], key[len(place):], in.Value())
			to.add(place, Side(key[len(place)]), item, in.weight)
			in.Next()
			continue
		}
		to.finish()
		p.loadNotes(in.Key()[:p.join.Prefix.length(in.Key(), 0)])
		for ; in.Under(p.prefix) && len(in.Value()) == 0; in.Next() {
			p.note(in.Key()[len(p.prefix)+1:], in.weight)
		}
		p.rename()
	}
	to.finish()
}

func (*plainJoin) spelling(item []byte) []byte {
	key, value := cutItem(item)
	sideAt, value := state.CutCount(value)
	return key[1 : uvarint(value)-int(sideAt)]
}

func (p *plainJoin) addUnchanged(c *groupChanges) { p.sampleAnyTime(c) }

func (p *plainJoin) run(group []byte, names *naming, items iter.Seq[[]byte], emit Emit) {
	r := p.joiner
	defer r.rights.clear()
	if names != p.named {
		r.naming, p.named = *names, names
	}
	r.prefix, r.env = append(r.prefix[:0], group[:p.join.Prefix.length(group, 0)]...), p.env
	r.emit = func(key []byte) bool {
		p.Out.Restore(group, p.env.Slots)
		return emit(key)
	}
	p.readEntries(group, items, func(in *state.Merge) { r.meet(in, group) })
	state.AbortOn(r.rights.err)
}

func (*plainJoin) pairEach(*groupChanges, *naming) bool { return false }
func (*plainJoin) changed(*groupChanges)                {}
func (*plainJoin) expire([]byte)                        {}
func (*plainJoin) isFinal() bool                        { return false }
