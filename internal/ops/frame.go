package ops

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// frame keeps the aggregates of a Running over the records of a key that count. A series is a set in the table.
//
// One that slides has an element for each record: its time if that matters, and its values in the series. If all aggregates can take a
// value out again, it has their arguments too. Otherwise it has a partial, and the elements are two stacks, so that any aggregate costs
// a record a few merges. In the older stack that partial covers the stack's later records too.
// The oldest and the newest elements are in the key's state, which has all of a small frame. Those between are in numbered pages.
type frame struct {
	*keyedOperator
	step          *Running
	calls         []Call
	slides, timed bool
	// short is nil unless a key's frame starts as one of those.
	short *shortFrames
	// accumulators have the partials of the newer stack, after add or read.
	accumulators []agg.Accumulator
	// retractors are the same, or nil unless all are such. They then have the partials of the whole frame, and leaving the arguments of an element.
	retractors []agg.Retractor
	leaving    []record.Value
	slots      []record.Slot
	// cells make the partials of one record, in row.
	cells    []agg.Cells
	row      []state.Row
	rowBytes []byte
	set      state.KeyedSet

	own, newer, member, oldest, newest, page []byte
	// starts and rewritten have the elements of a page that is being turned over.
	starts    []int
	rewritten state.Strings
}

// framePageBytes is the size from which on a frame's newest elements become a page.
const framePageBytes = 256

// frameState is part of a key's state. The oldest elements and the pages up to split are the older stack.
type frameState struct {
	// count is of all the key's records, and size of those in a frame that slides. While that is short, count is 0 and newer has it, with room to grow.
	count, size       int64
	first, split, end int64
	// newer has the partials of the newer stack. It may be empty if that is.
	newer, oldest, newest []byte
}

// appendState writes the end of a key's state.
func (f *frame) appendState(dst []byte, s *frameState) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.count))
	if f.slides && s.count > 0 {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.size)), uint64(s.end))
		if s.end > 0 {
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(s.first)), uint64(s.split))
		}
		dst = state.AppendSized(state.AppendSized(dst, s.oldest), s.newest)
	}
	return append(dst, s.newer...)
}

func (f *frame) readState(src []byte, s *frameState) {
	s.count, src = state.CutCount(src)
	if f.slides && s.count > 0 {
		s.size, src = state.CutCount(src)
		s.end, src = state.CutCount(src)
		if s.end > 0 {
			s.first, src = state.CutCount(src)
			s.split, src = state.CutCount(src)
		}
		s.oldest, src = state.CutSized(src)
		s.newest, src = state.CutSized(src)
	}
	s.newer = src
}

func newFrame(o *keyedOperator, step *Running) *frame {
	a := step.Aggregate
	f := &frame{keyedOperator: o, step: step, calls: a.Calls, accumulators: a.newAccumulators(), own: state.Scratch(), newer: state.Scratch(),
		newest: state.Scratch(), timed: step.Within != Forever,
		slides: len(a.Calls) > 0 && (step.Rows > 0 || step.Within != Forever)}
	if f.slides {
		f.short = newShortFrames(step, f.accumulators)
	}
	for i, accumulator := range f.accumulators {
		retractor, ok := accumulator.(agg.Retractor)
		if !ok {
			f.retractors = nil
			break
		}
		f.retractors = append(f.retractors, retractor)
		if len(a.Calls[i].Args) > 0 {
			f.slots = append(f.slots, record.Slot(len(f.slots)))
		}
	}
	f.leaving = state.Apart[record.Value](len(f.slots))[:len(f.slots)]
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

// change gives the retractors a record's arguments, each of which has one at most.
func (f *frame) change(arguments []record.Value, times int64) {
	for i, retractor := range f.retractors {
		if len(f.calls[i].Args) == 0 {
			retractor.Change(0, nil, times)
			continue
		}
		if !arguments[0].IsNull() {
			retractor.Change(0, &arguments[0], times)
		}
		arguments = arguments[1:]
	}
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

// element is one record of a frame that slides. Its time is empty unless that matters, and its partials may be its arguments.
type element struct{ time, partials, members []byte }

func (f *frame) cutElement(src []byte, e *element) (rest []byte) {
	if f.timed {
		e.time, src = src[:record.InstantBytes], src[record.InstantBytes:]
	}
	e.partials, src = state.CutSized(src)
	rest = src
	for range f.step.Aggregate.Series {
		_, rest = state.CutSized(rest)
	}
	e.members = src[:len(src)-len(rest)]
	return rest
}

// add takes a key's next record, and drops those that then no longer count.
func (f *frame) add(group []byte, s *frameState, t record.Instant, arguments []record.Value) {
	if f.short != nil && s.count == 0 {
		was := s.newer
		if s.newer = f.short.add(was, t, arguments); s.newer != nil {
			return
		}
		for earlier, own := range f.short.records(was) {
			f.addPartials(group, s, earlier, own)
		}
	}
	f.addPartials(group, s, t, arguments)
}

// addPartials is add for a frame that is not short.
func (f *frame) addPartials(group []byte, s *frameState, t record.Instant, arguments []record.Value) {
	var series []record.Value
	if f.retractors != nil {
		partials := s.newer
		for _, retractor := range f.retractors {
			partials = retractor.Load(partials)
		}
		f.slide(group, s, t)
		f.change(arguments, 1)
		series = arguments[len(f.slots):][:len(f.step.Aggregate.Series)]
		if f.slides {
			f.own = record.AppendCompact(f.own[:0], arguments[:len(f.slots)])
		}
	} else {
		f.slide(group, s, t)
		series = f.setOwn(arguments, s.count)
		f.read(s)
		f.merge(f.own)
	}
	f.newer = appendPartials(f.newer[:0], f.accumulators)
	s.newer, s.count = f.newer, s.count+1
	if !f.slides {
		for i, v := range series {
			f.addMember(group, i, v)
		}
		return
	}
	f.newest = append(f.newest[:0], s.newest...)
	if f.timed {
		f.newest = record.AppendInstant(f.newest, t)
	}
	f.newest = state.AppendSized(f.newest, f.own)
	for i, v := range series {
		f.newest = state.AppendSized(f.newest, f.addMember(group, i, v))
	}
	s.newest, s.size = f.newest, s.size+1
	if len(s.newest) >= framePageBytes {
		f.endPage(group, s)
	}
}

// addMember returns the value as its series has it, which is empty for null.
func (f *frame) addMember(group []byte, series int, v record.Value) []byte {
	if v.IsNull() {
		return nil
	}
	f.member = record.AppendKey(f.member[:0], v)
	f.openSet(group, series)
	count, rank := f.set.Add(f.member, 1)
	if check, checked := f.step.Aggregate.SeriesChecks[series]; checked && count == 1 {
		watchMember(f.table, &f.set, f.member, rank, count, &f.env.Findings[check])
	}
	return f.member
}

func (f *frame) openSet(group []byte, series int) {
	f.set.Open(f.table, f.entryKey(group, seriesEntry, int64(series)))
}

func (f *frame) endPage(group []byte, s *frameState) {
	f.table.Put(f.entryKey(group, recordEntry, s.end), s.newest, false)
	s.newest, s.end = nil, s.end+1
}

// slide drops the records that do not count for the next, whose time is t. The state then has the oldest that is left.
func (f *frame) slide(group []byte, s *frameState, t record.Instant) {
	for ; s.size > 0; s.size-- {
		if len(s.oldest) == 0 {
			f.loadOldest(group, s)
		}
		var e element
		rest := f.cutElement(s.oldest, &e)
		if (f.step.Rows == 0 || s.size < f.step.Rows) && (!f.timed || t < Shifted(record.ReadInstant(e.time), f.step.Within)) {
			return
		}
		s.oldest = rest
		if f.retractors != nil {
			record.DecodeCompact(record.Borrow(e.partials), f.slots, f.leaving)
			f.change(f.leaving, -1)
		}
		for series := 0; len(e.members) > 0; series++ {
			var member []byte
			if member, e.members = state.CutSized(e.members); len(member) > 0 {
				f.openSet(group, series)
				f.set.Add(member, -1)
			}
		}
	}
}

// loadOldest takes the next page of the older stack. If that has none, the newer stack becomes the older.
func (f *frame) loadOldest(group []byte, s *frameState) {
	if f.retractors != nil && s.first == s.end {
		f.oldest = append(f.oldest[:0], s.newest...)
		s.oldest, s.newest = f.oldest, nil
		return
	}
	if f.retractors == nil && s.first == s.split {
		s.newer = nil
		f.read(s)
		if s.first == s.end {
			f.oldest = f.turnOver(f.oldest[:0], s.newest)
			s.oldest, s.newest = f.oldest, nil
			return
		}
		if len(s.newest) > 0 {
			f.endPage(group, s)
		}
		for number := s.end - 1; number >= s.split; number-- {
			key := f.entryKey(group, recordEntry, number)
			f.page, _ = f.table.Get(f.page[:0], key)
			f.oldest = f.turnOver(f.oldest[:0], f.page)
			f.table.Put(key, f.oldest, true)
		}
		s.split = s.end
	}
	key := f.entryKey(group, recordEntry, s.first)
	f.oldest, _ = f.table.Get(f.oldest[:0], key)
	f.table.Delete(key)
	s.oldest, s.first = f.oldest, s.first+1
}

// turnOver appends some elements, each with the partials of itself, of those after it, and of the accumulators.
func (f *frame) turnOver(dst, elements []byte) []byte {
	f.starts = f.starts[:0]
	var e element
	for rest := elements; len(rest) > 0; rest = f.cutElement(rest, &e) {
		f.starts = append(f.starts, len(elements)-len(rest))
	}
	f.rewritten.Truncate(0)
	for _, start := range slices.Backward(f.starts) {
		f.cutElement(elements[start:], &e)
		f.merge(e.partials)
		f.own = appendPartials(f.own[:0], f.accumulators)
		f.rewritten.End(append(state.AppendSized(append(f.rewritten.Begin(), e.time...), f.own), e.members...))
	}
	for i := range slices.Backward(f.starts) {
		dst = append(dst, f.rewritten.At(i)...)
	}
	return dst
}

// results puts each call's in its slot, after add or read.
func (f *frame) results(group []byte, s *frameState) {
	if f.short != nil && s.count == 0 {
		f.shortResults(s.newer)
		return
	}
	if len(s.oldest) > 0 && f.retractors == nil {
		var e element
		f.cutElement(s.oldest, &e)
		f.merge(e.partials)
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
		f.setResult(call, v, err)
	}
}

func (f *frame) shortResults(frame []byte) {
	for i := range f.calls {
		v, err := f.short.result(frame, i)
		f.setResult(&f.calls[i], v, err)
	}
}

func (f *frame) setResult(call *Call, v record.Value, err error) {
	if err != nil {
		f.env.Fail(fmt.Errorf("%s: %w", call.Source, err))
	}
	f.env.Slots[call.Result] = v
}

// clear deletes all entries of a key's frame.
func (f *frame) clear(group []byte, s *frameState) {
	for number := s.first; number < s.end; number++ {
		f.table.Delete(f.entryKey(group, recordEntry, number))
	}
	for series := range f.step.Aggregate.Series {
		f.openSet(group, series)
		f.set.Clear()
	}
}
