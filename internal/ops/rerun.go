package ops

import (
	"bytes"
	"iter"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// rerunner is the changer of a step with no cheaper way. It keeps each group's items, runs the step
// on those of a group that has changed, as they were and as they are, and emits the difference.
type rerunner struct {
	*Updater
	// read gives an update's entries to the grouper.
	read func(in *changes, to *grouper)
	// run emits the rows of some of a group's items.
	run func(group []byte, items iter.Seq[[]byte], emit Emit)
	// prefix starts each group. If gap is set, the rows are sessions, and each item starts with an instant that lies in its own.
	prefix KeyPrefix
	gap    record.Instant
	// folds, if it is set, merges a group's items into fewer.
	folds merger
	// closing, if it is set, emits what a group gives once its window has closed.
	closing func(group []byte, items iter.Seq[[]byte], emit Emit)
	checks  []int

	set, other state.KeyedSet
	sample     sample
}

func (u *Updater) newRerunner(prefix KeyPrefix) *rerunner {
	r := &rerunner{Updater: u, prefix: prefix}
	r.sample.items = u.host.newSorter()
	return r
}

// rerunMerger returns the rerunner of a step whose keys start with their groups, which have so many values.
func (u *Updater) rerunMerger(m merger, prefix *KeyPrefix, groupBytes func(key, value []byte) int) *rerunner {
	u.takesEntriesOf(m, prefix)
	u.route = routeByValue(prefix)
	r := u.newRerunner(*prefix)
	r.read = func(in *changes, to *grouper) { to.addAll(in, u.host, u.itemKeys, groupBytes) }
	r.run = func(group []byte, items iter.Seq[[]byte], emit Emit) { u.runMerger(m, group, items, emit) }
	return r
}

// rerunSequence returns the rerunner of a step that takes each key's records in order.
func (u *Updater) rerunSequence(step Sequencer) *rerunner {
	r, scratch := u.newRerunner(step.Sequenced().Prefix), step.NewOperator(u.host).(*keyedOperator)
	u.route = routeByValue(&r.prefix)
	r.read = func(in *changes, to *grouper) { to.addSequence(in, u.host, false, nil, nil) }
	r.run = func(_ []byte, items iter.Seq[[]byte], emit Emit) { scratch.runAlone(items, u.env, emit) }
	return r
}

// readEntries calls read with the entries of a group's items.
func (u *Updater) readEntries(group []byte, items iter.Seq[[]byte], read func(in *state.Merge)) {
	run := state.NewRun(u.host.Memory)
	defer run.Close()
	state.AbortOn(run.Write(u.host.BlockBytes, func(out *state.Writer) {
		for item := range items {
			var value []byte
			u.scratch, value = u.itemKeys.appendKey(append(u.scratch[:0], group...), item)
			out.Add(u.scratch, value)
		}
	}))
	readRun(run, read)
}

func readRun(run *state.Run, read func(in *state.Merge)) {
	in := state.NewMerge([]*state.Run{run}, nil)
	read(in)
	state.AbortOn(in.Err())
}

func (u *Updater) runMerger(m merger, group []byte, items iter.Seq[[]byte], emit Emit) {
	buffer := newSpillBuffer(u.host.Memory, u.host.BlockBytes)
	defer buffer.clear()
	u.readEntries(group, items, func(in *state.Merge) {
		m.emit(in, buffer, u.env, func(key []byte) bool {
			u.Out.Restore(group, u.env.Slots)
			return emit(key)
		})
	})
	state.AbortOn(buffer.err)
}

func (r *rerunner) close() { r.sample.clear() }

func (r *rerunner) apply(in *changes) { r.read(in, newGrouper(r.host, r.change)) }

func (r *rerunner) rowsIn(group []byte, run int8) func(Emit) {
	return func(emit Emit) { r.run(group, r.sample.in(run), emit) }
}

func (r *rerunner) change(c *groupChanges) {
	r.open(&r.set, rightItems, c.group)
	isNew := r.set.Total() == 0
	c.applyTo(&r.set, false)
	r.sample.addUnchanged(r.set.All(), nil)
	r.sample.addChanges(c)
	if !r.replays() {
		before := r.rowsIn(c.group, inBefore)
		if isNew {
			before = nil
		}
		r.diff(c.group, before, r.rowsIn(c.group, inAfter))
	}
	if r.folds != nil && !r.Retracts {
		r.refill(c.group)
	} else {
		c.applyTo(&r.set, true)
	}
	r.sample.clear()
	if r.gap > 0 {
		r.setTimer(Shifted(record.ReadInstant(c.last), r.gap), c.group)
	}
	if isNew {
		r.table.Counts.Keys++
		r.closeWindow(&r.prefix, c.group)
		r.watchSpelling(c.group, r.prefix.length(c.group, 0), r.checks, r.exists)
	} else if r.set.Total() == 0 {
		r.forget(c.group)
	}
}

func (r *rerunner) exists(group []byte) bool {
	r.open(&r.other, rightItems, group)
	return r.other.Total() > 0
}

// refill replaces the group's items by those of the sample, folded.
func (r *rerunner) refill(group []byte) {
	var item []byte
	out := state.NewWriter(r.host.BlockBytes, func(b state.Block) {
		b.Each(func(key, value []byte) {
			item = r.itemKeys.appendItem(item[:0], key[len(group):], value)
			r.set.Change(item, 1)
		})
	})
	r.readEntries(group, r.sample.in(inAfter), func(in *state.Merge) {
		r.set.Clear()
		r.folds.fold(in, out)
	})
	out.Flush()
	r.set.Flush()
}

func (r *rerunner) forget(group []byte) {
	r.table.Counts.Keys--
	r.forgetNumbers(group)
	r.forgetSpelling(group, r.prefix.length(group, 0))
}

// runAll runs something on all of the items of the set that is open.
func (r *rerunner) runAll(run func([]byte, iter.Seq[[]byte], Emit), group []byte, emit Emit) {
	r.sample.addUnchanged(r.set.All(), nil)
	run(group, r.sample.in(inBoth), emit)
	r.sample.clear()
}

func (r *rerunner) expire(_ record.Instant, group []byte) {
	r.open(&r.set, rightItems, group)
	switch {
	case r.set.Total() == 0:
		return
	case r.gap > 0:
		r.dropSessions(group)
	case r.closing != nil:
		r.runAll(r.closing, group, func(key []byte) bool {
			r.emit(key, 1)
			return true
		})
		fallthrough
	default:
		r.set.Clear()
	}
	if r.set.Total() == 0 {
		r.forget(group)
	}
}

// dropSessions drops the items of the group's sessions that have ended.
func (r *rerunner) dropSessions(group []byte) {
	ended := record.Earliest
	if last := record.ReadInstant(firstOf(r.set.Below(nil))); Shifted(last, r.gap) <= r.closed {
		ended = last
	} else if record.ReadInstant(r.set.At(0)) <= r.closed {
		ended = r.lastEnded(group)
	}
	limit := windows.ClosedBelow(ended)
	dropWhile(&r.set, func(item []byte) bool { return bytes.Compare(item, limit) < 0 })
}

func (r *rerunner) lastEnded(group []byte) record.Instant {
	ended := record.Earliest
	r.runAll(r.run, group, func(key []byte) bool {
		if end := windows.FromKey(key).End; end <= r.closed {
			ended = max(ended, end)
		}
		r.env.Reset()
		return true
	})
	return ended
}

func (r *rerunner) emitAll(weight int64) {
	for group := range r.groups(nil, rightItems) {
		r.open(&r.set, rightItems, group)
		if r.gap > 0 {
			r.dropSessions(group)
		}
		r.emitAgain(func(emit Emit) { r.runAll(r.run, group, emit) }, weight)
		if r.set.Total() == 0 {
			r.forget(group)
		}
	}
}
