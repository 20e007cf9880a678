package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// windowCounter is the combiner of EmptyWindows where rows may leave. A note has a window, and how many rows it has.
type windowCounter struct{ *emptyCombiner }

func (e *EmptyWindows) newLosslessCombiner() Combiner {
	return windowCounter{e.NewCombiner().(*emptyCombiner)}
}

func (c windowCounter) Flush(route *Router) {
	counts := map[windows.Window]uint64{}
	for _, ref := range c.Entries.Refs() {
		var r sequenced
		var parts entryParts
		key, value := c.Entries.At(ref)
		parts.read(key, value)
		c.cut(key, &parts, &r)
		counts[windowOfRow(&r)]++
	}
	for w, count := range counts {
		c.Entries.Add(binary.BigEndian.AppendUint64(w.AppendKey([]byte(noteHead)), count), nil)
	}
	c.sequenceCombiner.Flush(route)
}

func windowOfRow(r *sequenced) windows.Window {
	return windows.Window{Start: record.ReadInstant(r.values), End: r.time + 1}
}

// emptyChanger keeps each group's rows from the latest that is final on. Its notes are the windows that have any rows.
type emptyChanger struct {
	*Updater
	step  *EmptyWindows
	empty []agg.Accumulator
	// latest is the last window that any group has a row in. It is the zero Window if there is none.
	latest      windows.Window
	rows, notes state.KeyedSet
	sample      sample
	record      sequenced
	key         []byte
}

func (e *EmptyWindows) newChanger(u *Updater) changer {
	c := &emptyChanger{Updater: u, step: e, empty: e.Aggregate.newAccumulators()}
	for _, a := range c.empty {
		a.Grow()
	}
	c.sample.items, u.hold, u.route = u.host.newSorter(), c.finalUntil, routeByValue(&e.Prefix)
	return c
}

func (c *emptyChanger) close() { c.sample.clear() }

func (c *emptyChanger) readLatest(below []byte) windows.Window {
	c.open(&c.notes, notesKind, nil)
	if note := firstOf(c.notes.Below(below)); note != nil {
		return windows.FromKey(note)
	}
	return windows.Window{End: record.Earliest}
}

// finalUntil returns the end of the last closed window with a row. Any later one may yet gain or lose its empty rows.
func (c *emptyChanger) finalUntil(watermark record.Instant) record.Instant {
	return c.readLatest(windows.ClosedBelow(watermark)).End
}

func (c *emptyChanger) apply(in *changes) {
	notes := c.host.newSorter()
	defer notes.Clear()
	var latest windows.Window
	c.latest = c.readLatest(nil)
	newGrouper(c.host, c.change).addSequence(in, c.host, false, func(note []byte, weight int64) {
		notes.Add(note[:windows.KeyBytes], binary.AppendVarint(nil, weight*int64(binary.BigEndian.Uint64(note[windows.KeyBytes:]))))
	}, func() {
		applyNotes(&notes, &c.notes)
		latest = c.readLatest(nil)
		if latest.End > c.latest.End {
			c.fillAll(c.latest, latest.End, 1)
			c.latest = latest
		}
	})
	c.fillAll(latest, c.latest.End, -1)
	final := windows.Window{End: c.finalUntil(c.closed), Start: record.Earliest}.AppendKey(nil)
	dropWhile(&c.notes, func(note []byte) bool { return bytes.Compare(note, final) < 0 })
}

func (c *emptyChanger) windowOf(item []byte) windows.Window {
	c.step.cutSequenced(item, &c.record)
	return windowOfRow(&c.record)
}

// fillAll emits the empty rows that each group has after its last, in the windows after one up to some end.
func (c *emptyChanger) fillAll(after windows.Window, end record.Instant, weight int64) {
	if after.End >= end || c.replays() {
		return
	}
	for group := range c.groups(nil, rightItems) {
		c.open(&c.rows, rightItems, group)
		c.fill(group, c.windowOf(firstOf(c.rows.Below(nil))).End, after, end, func(key []byte) bool {
			c.emit(key, weight)
			return true
		})
	}
}

// fill emits a group's empty rows in the windows after w, up to some end. lastEnd is that of its last row before those.
func (c *emptyChanger) fill(group []byte, lastEnd record.Instant, w windows.Window, end record.Instant, emit Emit) {
	for scheme := c.step.Window.Scheme; scheme.Fits(w.End) && (c.step.For.IsZero() || !scheme.Covers(lastEnd, w.End, c.step.For)); {
		next := scheme.After(w)
		before := int64(w.End-lastEnd) / int64(next.End-w.End)
		if next.End > end || before > MaxEmptyWindows {
			return
		}
		for i, call := range c.step.Aggregate.Calls {
			c.env.Slots[call.Result], _ = c.empty[i].Result(0) // no values cannot be too many
		}
		if before == MaxEmptyWindows {
			c.env.Fail(errTooManyEmpty)
		}
		w = next
		c.emitWindow(group, w, emit)
	}
}

func (c *emptyChanger) emitWindow(group []byte, w windows.Window, emit Emit) {
	c.key = append(w.AppendKey(c.key[:0]), group...)
	c.step.Window.Restore(c.key, c.env.Slots)
	decodeInto(group[c.step.Prefix.length(group, 0):], c.step.Aggregate.Keys, c.env.Slots)
	emit(c.key)
}

// rowsIn returns a function that emits the rows of one run of the sample, and the empty ones between them and up to some end.
func (c *emptyChanger) rowsIn(group []byte, run int8, end record.Instant) func(Emit) {
	return func(emit Emit) {
		var last *windows.Window
		for item := range c.sample.in(run) {
			w := c.windowOf(item)
			if last != nil {
				c.fill(group, last.End, *last, w.End-1, emit)
			}
			record.DecodeCompact(record.Borrow(c.record.values[record.InstantBytes:]), c.step.To, c.env.Slots)
			c.emitWindow(group, w, emit)
			last = &w
		}
		if last != nil {
			c.fill(group, last.End, *last, end, emit)
		}
	}
}

func (c *emptyChanger) change(changes *groupChanges) {
	group, end := changes.group, c.latest.End
	c.open(&c.rows, rightItems, group)
	isNew := c.rows.Total() == 0
	changes.applyTo(&c.rows, false)
	if !c.replays() {
		until := firstOf(c.rows.From(changes.last))
		if until != nil {
			end = c.windowOf(until).End - 1
		}
		c.sample.addUnchanged(c.rows.From(firstOf(c.rows.Below(changes.first))), func(item []byte) bool { return bytes.Equal(item, until) })
		c.sample.addChanges(changes)
		c.diff(group, c.rowsIn(group, inBefore, end), c.rowsIn(group, inAfter, end))
		c.sample.clear()
	}
	changes.applyTo(&c.rows, true)
	c.setTimer(record.ReadInstant(changes.last), group)
	if isNew {
		c.table.Counts.Keys++
	} else if c.rows.Total() == 0 {
		c.table.Counts.Keys--
	}
}

func (c *emptyChanger) expire(_ record.Instant, group []byte) {
	c.open(&c.rows, rightItems, group)
	latest := firstOf(c.rows.Below(windows.ClosedBelow(c.closed)))
	if latest == nil {
		return
	}
	dropWhile(&c.rows, func(item []byte) bool { return bytes.Compare(item, latest) < 0 })
	if c.step.For.IsZero() || c.rows.Total() > 1 {
		return
	}
	if scheme := c.step.Window.Scheme; !scheme.Covers(c.windowOf(latest).End, c.finalUntil(c.closed), c.step.For) {
		c.setTimer(Shifted(c.closed, c.step.For.Longest()), group)
		return
	}
	c.rows.Clear()
	c.table.Counts.Keys--
}

func (c *emptyChanger) emitAll(weight int64) {
	final, latest := c.finalUntil(c.closed), c.readLatest(nil)
	for group := range c.groups(nil, rightItems) {
		c.open(&c.rows, rightItems, group)
		c.sample.addUnchanged(c.rows.All(), nil)
		c.rowsIn(group, inBoth, latest.End)(func(key []byte) bool {
			if windows.FromKey(key).End > final {
				c.emit(key, weight)
			}
			c.env.Reset()
			return true
		})
		c.sample.clear()
	}
}
