package ops

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// rewinder is the changer of a step whose row for a record depends only on its key's records up to that one.
//
// The step's own operator takes the records as they come. Each few have a mark, which undoes what they did to its state.
// A change among those that it has taken rewinds it to the mark before, so it costs as much as the records that follow.
// Marks and items are kept until the watermark has passed them.
type rewinder struct {
	*Updater
	step *keyedOperator
	// keyValues is how many a group has.
	keyValues int
	// inOrder is set if records can only follow those so far, and so need not be kept.
	inOrder bool

	items, marks state.KeyedSet
	mark, images []byte
}

// A mark is an item whose key is the head of the first item that it undoes. Its value is how many keys those have added, and what Keyed.Undo takes.
const itemsPerMark = 64

func (d *Dedupe) newChanger(u *Updater) changer { return u.newRewinder(d, len(d.By)) }

func (r *Running) newChanger(u *Updater) changer {
	if !r.Whole {
		return u.newRewinder(r, len(r.Aggregate.By))
	}
	whole := u.rerunSequence(r)
	whole.checks = r.Checks
	return whole
}

func (u *Updater) newRewinder(step Sequencer, keyValues int) *rewinder {
	o := step.NewOperator(u.host).(*keyedOperator)
	r := &rewinder{Updater: u, step: o, keyValues: keyValues, inOrder: o.Pace == windows.ByArrival && !u.Retracts}
	u.table, u.fire, u.route = o.table, r.fireStep, routeByValue(&o.Prefix)
	return r
}

// groupOf takes a key of the step's own.
func (r *rewinder) groupOf(key []byte) []byte { return key[:r.step.Prefix.length(key, r.keyValues)] }

// passesItems reports whether the watermark shows that an item can change no more, before its window has closed.
func (r *rewinder) passesItems() bool { return r.step.Pace == windows.ByTime }

func (r *rewinder) apply(in *changes) {
	if !r.inOrder {
		newGrouper(r.host, r.change).addSequence(in, r.host, false, nil, nil)
		return
	}
	var emit Emit
	if !r.replays() {
		emit = func(key []byte) bool {
			r.emit(key, 1)
			return true
		}
	}
	r.step.begin(Frontier{Watermark: r.closed}, r.env, emit)
	state.AbortOn(r.step.readAll(in.Merge, false, r.step.step.take))
}

func (r *rewinder) change(c *groupChanges) {
	r.open(&r.items, rightItems, c.group)
	r.open(&r.marks, marksKind, c.group)
	if r.items.Total() == 0 && !r.passesItems() {
		r.closeWindow(&r.step.Prefix, c.group)
	} else if r.passesItems() {
		r.setTimer(record.ReadInstant(c.last), c.group)
	}
	from := bytes.Clone(r.headOf(c.first))
	var before func(Emit)
	if bytes.Compare(from, firstOf(r.items.Below(nil))) <= 0 {
		from = r.rewind(from)
		before = func(emit Emit) { r.try(from, emit) }
	}
	after := func(emit Emit) {
		c.applyTo(&r.items, true)
		c.applyTo(&r.items, false)
		r.takeFrom(from, emit)
	}
	if r.replays() {
		after(nil)
	} else {
		r.diff(c.group, before, after)
	}
}

// headOf returns an item's place in the order. Rows are numbered among those with one head, so no mark lies between such items.
func (r *rewinder) headOf(item []byte) []byte {
	var s sequenced
	r.step.cutSequenced(item, &s)
	return s.head
}

// rewind undoes the items from a head on, and a few before it. It returns the head of the first.
func (r *rewinder) rewind(from []byte) []byte {
	for r.marks.Total() > 0 {
		mark := firstOf(r.marks.Below(nil))
		first, value := cutItem(mark)
		r.undo(value)
		r.marks.Change(mark, -1)
		if bytes.Compare(first, from) <= 0 {
			from = first
			break
		}
	}
	r.marks.Flush()
	return from
}

func (r *rewinder) beginUndo() (keys int64) {
	r.table.BeginUndo()
	return r.table.Counts.Keys
}

// endUndo takes what beginUndo has returned, and returns the value of a mark.
func (r *rewinder) endUndo(keys int64) []byte {
	r.images = r.table.EndUndo(binary.AppendVarint(r.images[:0], r.table.Counts.Keys-keys))
	return r.images
}

func (r *rewinder) undo(value []byte) {
	keys, size := binary.Varint(value)
	r.table.Counts.Keys -= keys
	r.table.Undo(value[size:])
}

// take gives the step some items. It calls before with each.
func (r *rewinder) take(items iter.Seq2[[]byte, int64], emit Emit, before func(item []byte)) {
	r.step.begin(Frontier{Watermark: r.closed}, r.env, emit)
	for item, count := range items {
		before(item)
		for range count {
			r.step.cutSequenced(item, &r.step.record)
			r.step.step.take(&r.step.record)
		}
	}
}

// try emits the rows of the items from one on, and leaves the step's state as it was.
func (r *rewinder) try(from []byte, emit Emit) {
	keys := r.beginUndo()
	r.take(r.items.From(from), emit, func([]byte) {})
	r.undo(r.endUndo(keys))
}

// takeFrom emits the rows of the items from one on, and marks them.
func (r *rewinder) takeFrom(from []byte, emit Emit) {
	var first, last []byte
	var keys int64
	taken := 0
	endMark := func() {
		if taken > 0 {
			r.mark = appendItem(r.mark[:0], first, r.endUndo(keys))
			r.marks.Change(r.mark, 1)
		}
	}
	r.take(r.items.From(from), emit, func(item []byte) {
		head := r.headOf(item)
		if taken == 0 || taken >= itemsPerMark && !bytes.Equal(head, last) {
			endMark()
			first, keys, taken = append(first[:0], head...), r.beginUndo(), 0
		}
		last, taken = append(last[:0], head...), taken+1
	})
	endMark()
	r.marks.Flush()
}

// fireStep takes a timer of the step's own. It may be of a key that has been rewound to nothing, or that may yet be.
func (r *rewinder) fireStep(due record.Instant, group, value []byte) {
	if !r.passesItems() && !r.inOrder {
		return
	}
	var found bool
	if r.scratch, found = r.table.Get(r.scratch[:0], group); found {
		r.step.begin(Frontier{Watermark: r.closed}, r.env, nil)
		r.step.step.fire(due, group, value)
	}
}

func (r *rewinder) expire(_ record.Instant, group []byte) {
	r.open(&r.items, rightItems, group)
	r.open(&r.marks, marksKind, group)
	open := windows.ClosedBelow(r.closed)
	if !r.passesItems() {
		r.rewind(nil)
	} else if firstOf(r.items.From(open)) != nil {
		if mark := firstOf(r.marks.Below(open)); mark != nil {
			first, _ := cutItem(mark)
			earlier := func(item []byte) bool { return bytes.Compare(item, first) < 0 }
			dropWhile(&r.marks, earlier)
			dropWhile(&r.items, earlier)
		}
		return
	}
	r.marks.Clear()
	r.items.Clear()
}

func (r *rewinder) emitAll(weight int64) {
	open := windows.ClosedBelow(r.closed)
	for group := range r.groups(nil, rightItems) {
		r.open(&r.items, rightItems, group)
		r.open(&r.marks, marksKind, group)
		r.takeFrom(r.rewind(nil), func(key []byte) bool {
			if r.passesItems() && bytes.Compare(key, open) < 0 {
				r.env.Reset()
			} else {
				r.emit(key, weight)
			}
			return true
		})
	}
}
