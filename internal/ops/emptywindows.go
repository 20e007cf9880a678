package ops

import (
	"encoding/binary"
	"errors"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// MaxEmptyWindows is how many empty windows in a row a group can have.
const MaxEmptyWindows = 1_000_000

var errTooManyEmpty = errors.New("the group has had the limit of a million empty windows in a row; a stray date may be the cause")

// EmptyWindows passes on the rows of an aggregate, and adds one for each window in which a group has none.
// Its Sequence has no window, goes by the rows' times, and carries the results of the calls.
//
// A group's state is the end of its last window with a row. Its timer is due at the end of the next window, and has the start of that and
// how many were empty before. A note has the end of a sender's last window.
type EmptyWindows struct {
	Sequence
	// Aggregate is the one that has made the rows. Window has their slots, on both sides of the step.
	Aggregate *Aggregate
	Window    KeyPrefix
	// For is how long after the end of a group's last row its windows go on getting one. It is zero if they do for good.
	For windows.Length
}

type emptyCombiner struct {
	sequenceCombiner
	step    *EmptyWindows
	lastEnd record.Instant
}

// NewCombiner implements Reducer.
func (e *EmptyWindows) NewCombiner() Combiner {
	return &emptyCombiner{e.newCombiner(len(e.Carried)), e, record.Earliest}
}

func (c *emptyCombiner) Push(env *expr.Env) {
	window := c.step.Window.window(env.Slots)
	c.group, c.lastEnd = c.Prefix.AppendKey(c.group[:0], env.Slots), max(c.lastEnd, window.End)
	for _, slot := range c.step.Aggregate.Keys {
		c.group = record.AppendKey(c.group, env.Slots[slot])
	}
	c.begin(env)
	c.key = record.AppendInstant(c.key, window.Start)
	c.pushCarried(env)
}

func (c *emptyCombiner) Flush(route *Router) {
	if c.Entries.Len() > 0 {
		c.Entries.Add(record.AppendInstant([]byte(noteHead), c.lastEnd), nil)
	}
	c.sequenceCombiner.Flush(route)
}

// filler is the keyedStep of EmptyWindows.
type filler struct {
	*keyedOperator
	step  *EmptyWindows
	empty []agg.Accumulator
	// lastEnd is that of the last window in which any group has a row, once it has been read from the table.
	lastEnd record.Instant
	known   bool
	head    []byte
}

// NewOperator implements Reducer.
func (e *EmptyWindows) NewOperator(host Host) Operator {
	o := e.newOperator(host)
	f := &filler{keyedOperator: o, step: e, empty: e.Aggregate.newAccumulators()}
	for _, a := range f.empty {
		a.Grow()
	}
	o.step, o.note, o.timersEmit = f, f.noteEnd, true
	return o
}

func (f *filler) readLastEnd() (stored bool) {
	f.lastEnd, f.known = record.Earliest, true
	if f.state, stored = f.table.Get(f.state[:0], []byte(notesKey)); stored {
		f.lastEnd = record.ReadInstant(f.state)
	}
	return stored
}

func (f *filler) noteEnd(note []byte) {
	stored := f.readLastEnd()
	if record.ReadInstant(note) > f.lastEnd {
		f.lastEnd = record.ReadInstant(note)
		f.table.Put([]byte(notesKey), note, stored)
	}
}

func (f *filler) take(r *sequenced) {
	w := windows.Window{Start: record.ReadInstant(r.values), End: r.time + 1}
	_, found := f.table.Get(f.state[:0], r.group)
	f.next = record.AppendInstant(f.next[:0], w.End)
	f.table.Put(r.group, f.next, found)
	if !found {
		f.table.Counts.Keys++
	}
	f.await(r.group, w, w.End, 0)
	f.carry(r.values[record.InstantBytes:])
	f.sendWindow(r.group, w)
}

// await sets the timer of the window after w, or forgets a group that is to get no more rows.
func (f *filler) await(group []byte, w windows.Window, lastEnd record.Instant, empty int64) {
	scheme := f.step.Window.Scheme
	if empty <= MaxEmptyWindows && scheme.Fits(w.End) && (f.step.For.IsZero() || !scheme.Covers(lastEnd, w.End, f.step.For)) {
		next := scheme.After(w)
		f.next = binary.AppendUvarint(record.AppendInstant(f.next[:0], next.Start), uint64(empty))
		f.table.SetTimer(next.End, group, f.next)
		return
	}
	f.table.Delete(group)
	f.table.Counts.Keys--
}

func (f *filler) fire(due record.Instant, group, value []byte) {
	if !f.known {
		f.readLastEnd()
	}
	var found bool
	f.state, found = f.table.Get(f.state[:0], group)
	if !found || record.ReadInstant(f.state) >= due || f.to.Ends() && due > f.lastEnd {
		return
	}
	w := windows.Window{Start: record.ReadInstant(value), End: due}
	empty, _ := state.CutCount(value[record.InstantBytes:])
	f.await(group, w, record.ReadInstant(f.state), empty+1)
	for i, call := range f.step.Aggregate.Calls {
		f.env.Slots[call.Result], _ = f.empty[i].Result(0) // no values cannot be too many
	}
	if empty == MaxEmptyWindows {
		f.env.Fail(errTooManyEmpty)
	}
	f.sendWindow(group, w)
}

// sendWindow keys a row as its aggregate would have.
func (f *filler) sendWindow(group []byte, w windows.Window) {
	f.head = append(w.AppendKey(f.head[:0]), group...)
	f.step.Window.Restore(f.head, f.env.Slots)
	decodeInto(group[f.Prefix.length(group, 0):], f.step.Aggregate.Keys, f.env.Slots)
	f.sendPrefixed(&sequenced{head: f.head})
}
