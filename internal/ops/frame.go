package ops

import (
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// frame keeps the aggregates of a Running over the records of a key that count.
//
// One that slides keeps two stacks, so any aggregate costs a record a few merges. Each record has an entry with its time, a
// partial, and its values in the series. In the older stack that partial covers the stack's later records too. A series is a set in the table.
type frame struct {
	*keyedOperator
	step   *Running
	calls  []Call
	slides bool
	// accumulators have the partials of the newer stack, after add or read.
	accumulators []agg.Accumulator
	// cells make the partials of one record, in row.
	cells    []agg.Cells
	row      []state.Row
	rowBytes []byte
	set      state.KeyedSet

	own, newer, entry, rewritten, member []byte
}

// frameState numbers a key's records from 0. Those from oldest up to count are in the frame, and the newer stack has those from split on.
type frameState struct {
	oldest, split, count int64
	// newer has the partials of that stack. It may be empty if that is.
	newer []byte
}

func (s *frameState) append(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.oldest)), uint64(s.split-s.oldest))
	return state.AppendSized(binary.AppendUvarint(dst, uint64(s.count-s.split)), s.newer)
}

func (s *frameState) cut(src []byte) (rest []byte) {
	s.oldest, src = state.CutCount(src)
	s.split, src = state.CutCount(src)
	s.count, src = state.CutCount(src)
	s.split += s.oldest
	s.count += s.split
	s.newer, rest = state.CutSized(src)
	return rest
}

func newFrame(o *keyedOperator, step *Running) *frame {
	a := step.Aggregate
	f := &frame{keyedOperator: o, step: step, calls: a.Calls, accumulators: a.newAccumulators(), own: state.Scratch(), newer: state.Scratch(),
		slides: len(a.Calls) > 0 && (step.Rows > 0 || step.Within != Forever)}
	size := 0
	for _, call := range a.Calls {
		cells, bytes := call.New().Cells(size)
		f.cells, size = append(f.cells, cells), size+bytes
	}
	room := new(state.Entries)
	ref := room.Add(nil, make([]byte, size))
	_, f.rowBytes = room.At(ref)
	f.row = []state.Row{room.Row(ref)}
	return f
}

// setOwn makes the partials of a key's record of some number, and returns its values in the series.
func (f *frame) setOwn(arguments []record.Value, number int64) (series []record.Value) {
	clear(f.rowBytes)
	f.own = f.own[:0]
	for i, cells := range f.cells {
		var args, seconds []record.Value
		if arity := len(f.calls[i].Args); arity > 0 {
			args, seconds, arguments = arguments[:1], arguments[arity-1:arity], arguments[arity:]
		}
		if f.calls[i].ByPosition {
			seconds[0] = record.Int(number)
		}
		cells.Add(f.row, args, seconds)
		f.own = cells.Append(f.own, f.row[0])
		cells.Reset()
	}
	return arguments[:len(f.step.Aggregate.Series)]
}

func (f *frame) merge(partials []byte) {
	for i := 0; i < len(f.accumulators) && len(partials) > 0; i++ {
		partials = f.accumulators[i].Merge(0, partials)
	}
}

// read gives the accumulators the newer stack.
func (f *frame) read(s *frameState) {
	for _, a := range f.accumulators {
		a.Reset()
		a.Grow()
	}
	f.merge(s.newer)
}

// add takes a key's next record, and drops those that then no longer count.
func (f *frame) add(group []byte, s *frameState, t record.Instant, arguments []record.Value) {
	for f.slides && s.oldest < s.count && f.dropsOldest(group, s, t) {
		s.oldest++
	}
	series := f.setOwn(arguments, s.count)
	f.read(s)
	f.merge(f.own)
	f.newer = appendPartials(f.newer[:0], f.accumulators, 0)
	s.newer = f.newer
	f.entry = state.AppendSized(record.AppendInstant(f.entry[:0], t), f.own)
	for i, v := range series {
		f.member = f.member[:0]
		if !v.IsNull() {
			f.member = record.AppendKey(f.member, v)
			f.openSet(group, i)
			count, rank := f.set.Add(f.member, 1)
			if check, checked := f.step.Aggregate.SeriesChecks[i]; checked && count == 1 {
				f.watchMember(&f.set, f.member, rank, check)
			}
		}
		f.entry = state.AppendSized(f.entry, f.member)
	}
	if f.slides {
		f.table.Put(f.keyOf(group, s.count), f.entry, false)
	}
	s.count++
}

// keyOf uses the keys of a frame of so many rows again and again, so that they need not be deleted for good.
func (f *frame) keyOf(group []byte, number int64) []byte {
	if f.step.Rows > 0 {
		number %= f.step.Rows
	}
	return f.entryKey(group, recordEntry, number)
}

func (f *frame) openSet(group []byte, series int) {
	f.set.Open(f.table, f.entryKey(group, seriesEntry, int64(series)))
}

// get returns the parts of a record's entry, which are valid until the next.
func (f *frame) get(group []byte, number int64) (t record.Instant, partials, members []byte) {
	f.entry, _ = f.table.Get(f.entry[:0], f.keyOf(group, number))
	partials, members = state.CutSized(f.entry[record.InstantBytes:])
	return record.ReadInstant(f.entry), partials, members
}

// dropsOldest removes the entry of the oldest record, if that does not count for the next, whose time is t.
func (f *frame) dropsOldest(group []byte, s *frameState, t record.Instant) bool {
	full := f.step.Rows > 0 && s.count-s.oldest >= f.step.Rows
	if !full && f.step.Within == Forever {
		return false
	}
	oldest, _, members := f.get(group, s.oldest)
	if !full && t < Shifted(oldest, f.step.Within) {
		return false
	}
	f.table.Delete(f.keyOf(group, s.oldest))
	for series := 0; len(members) > 0; series++ {
		var member []byte
		if member, members = state.CutSized(members); len(member) > 0 {
			f.openSet(group, series)
			f.set.Add(member, -1)
		}
	}
	if s.oldest == s.split {
		f.turnOver(group, s)
	}
	return true
}

// turnOver makes the older stack of the newer, but for its oldest record.
func (f *frame) turnOver(group []byte, s *frameState) {
	s.split, s.newer = s.count, nil
	f.read(s)
	for number := s.count - 1; number > s.oldest; number-- {
		t, partials, members := f.get(group, number)
		f.merge(partials)
		f.own = appendPartials(f.own[:0], f.accumulators, 0)
		f.rewritten = append(state.AppendSized(record.AppendInstant(f.rewritten[:0], t), f.own), members...)
		f.table.Put(f.keyOf(group, number), f.rewritten, true)
	}
}

// results puts each call's in its slot, after add or read.
func (f *frame) results(group []byte, s *frameState) {
	if s.oldest < s.split {
		_, older, _ := f.get(group, s.oldest)
		f.merge(older)
	}
	for i := range f.calls {
		call := &f.calls[i]
		if call.Series != NoSeries {
			f.openSet(group, call.Series)
			if f.set.Total() > 0 {
				f.accumulators[i].ReadAll(&f.set)
			}
		}
		v, err := f.accumulators[i].Result(0)
		if err != nil {
			f.env.Fail(fmt.Errorf("%s: %w", call.Source, err))
		}
		f.env.Slots[call.Result] = v
	}
}

// clear deletes all entries of a key's frame.
func (f *frame) clear(group []byte, s *frameState) {
	for number := s.oldest; f.slides && number < s.count; number++ {
		f.table.Delete(f.keyOf(group, number))
	}
	for series := range f.step.Aggregate.Series {
		f.openSet(group, series)
		f.set.Clear()
	}
}
