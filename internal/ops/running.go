package ops

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// MaxPrevious is how far back `previous` can look. A key's state has so many values.
const MaxPrevious = 1000

// Running gives each record values over those of its key that count: its frame.
type Running struct {
	Sequence
	// Aggregate has the key, the calls and their series.
	Aggregate *Aggregate
	Previous  []Previous
	// Rows is 0 for no limit. Within and Forget may be Forever.
	Rows           int64
	Within, Forget record.Instant
	// Whole makes all records of a key the frame of each.
	Whole bool
}

// Previous is one call of `previous`.
type Previous struct {
	Value  expr.Vector
	Back   int
	Result record.Slot
}

// argument is one of the values that an entry has after the carried ones.
type argument struct {
	expr.Vector
	// carriedTo is where the step's rows have the slot that the Vector may pass on, or record.NoSlot. If it has passed
	// that on, the entry has a missing value in its place.
	carriedTo record.Slot
}

// arguments returns those of the calls, of the series and of `previous`.
func (r *Running) arguments() (all []argument) {
	add := func(vectors ...expr.Vector) {
		for _, v := range vectors {
			a := argument{v, record.NoSlot}
			for i, carried := range r.Carried {
				if v.Passes != expr.NoValues && carried.Passes == expr.AllValues && carried.Slot == v.Slot {
					a.carriedTo = r.To[i]
				}
			}
			all = append(all, a)
		}
	}
	for _, call := range r.Aggregate.Calls {
		add(call.Args...)
	}
	add(r.Aggregate.Series...)
	for _, p := range r.Previous {
		add(p.Value)
	}
	return all
}

// runner is the keyedStep of a Running.
type runner struct {
	*keyedOperator
	step  *Running
	frame *frame
	// life is how long a key's state is of use after its last record.
	life record.Instant
	// arguments are those of the record at hand. Their slots count from 0, and carriedTo is as in argument.
	arguments        []record.Value
	slots, carriedTo []record.Slot
	// kept is how many records `previous` looks back at most.
	kept   int
	recent []byte
}

// runningState is what is kept under a key, which starts with last if the key can expire.
type runningState struct {
	last record.Instant
	// recent has the time and the arguments of `previous` of the last few records, the newest first. Only a step with such calls stores it.
	recent []byte
	frameState
}

// readState takes the key's state from r.state.
func (r *runner) readState(s *runningState) {
	rest := r.state
	if r.life != Forever {
		s.last, rest = record.ReadInstant(rest), rest[record.InstantBytes:]
	}
	if r.kept > 0 {
		s.recent, rest = state.CutSized(rest)
	}
	r.frame.readState(rest, &s.frameState)
}

// NewOperator implements Reducer.
func (r *Running) NewOperator(host Host) Operator {
	o := r.newOperator(host)
	run := &runner{keyedOperator: o, step: r, frame: newFrame(o, r), life: min(r.Within, r.Forget), recent: state.Scratch()}
	arguments := r.arguments()
	run.arguments = state.Apart[record.Value](len(arguments))
	for i, a := range arguments {
		run.arguments, run.slots = append(run.arguments, record.Value{}), append(run.slots, record.Slot(i))
		run.carriedTo = append(run.carriedTo, a.carriedTo)
	}
	for _, p := range r.Previous {
		run.kept = max(run.kept, p.Back)
	}
	o.step, o.table.UsualBytes = run, run.usualBytes()
	if r.Whole {
		o.preview = run.preview
	}
	return o
}

// usualBytes guesses the size of a key's state.
func (r *runner) usualBytes() int {
	const partialBytes, valueBytes, usualRows, usualTimedRows = 8, 5, 16, 2
	calls, timeBytes := len(r.step.Aggregate.Calls), 0
	if r.life != Forever {
		timeBytes = record.InstantBytes
	}
	bytes := timeBytes + valueBytes + calls*partialBytes + r.kept*(timeBytes+len(r.step.Previous)*2*valueBytes)
	if r.frame.slides {
		bytes += int(min(cmp.Or(r.step.Rows, usualTimedRows), usualRows)) * (timeBytes + calls*valueBytes)
	}
	return bytes
}

// readValues puts a record's carried values in their slots, and the others in r.arguments.
func (r *runner) readValues(values []byte) {
	rest := r.carry(values)
	if rest != "" {
		record.DecodeCompact(rest, r.slots, r.arguments)
	}
	for i, slot := range r.carriedTo {
		switch {
		case rest != "" && !r.arguments[i].Missing():
		case slot != record.NoSlot:
			r.arguments[i] = r.env.Slots[slot]
		default:
			r.arguments[i] = record.Value{}
		}
	}
}

// load returns the state of a record's key.
func (r *runner) load(in *sequenced, s *runningState) (found bool) {
	if r.state, found = r.table.Get(r.state[:0], in.group); !found {
		s.last = in.time
		return false
	}
	r.readState(s)
	if in.time >= Shifted(s.last, r.life) {
		r.frame.clear(in.group, &s.frameState)
		*s = runningState{last: in.time}
		r.watchSpelling(in, r.life)
	}
	// Records that go by their arrival may be a little out of order.
	s.last = max(s.last, in.time)
	return true
}

func (r *runner) store(in *sequenced, s *runningState, found bool) {
	r.next = r.next[:0]
	if r.life != Forever {
		r.next = record.AppendInstant(r.next, s.last)
	}
	if r.kept > 0 {
		r.next = state.AppendSized(r.next, s.recent)
	}
	r.next = r.frame.appendState(r.next, &s.frameState)
	r.table.Put(in.group, r.next, found)
	if !found {
		r.open(in, r.life)
	}
}

func (r *runner) preview(in *sequenced) {
	r.readValues(in.values)
	var s runningState
	found := r.load(in, &s)
	r.frame.add(in.group, &s.frameState, s.last, r.arguments)
	r.store(in, &s, found)
}

func (r *runner) take(in *sequenced) {
	r.readValues(in.values)
	if r.frame.short == nil || r.kept > 0 || !r.addInPlace(in) {
		r.add(in)
	}
	r.send(in)
}

// addInPlace is add for a key whose state is in memory, and is a short frame that goes on being one. It reports whether the key is such.
func (r *runner) addInPlace(in *sequenced) bool {
	stored, last, countAt := r.table.Edit(in.group), in.time, 0
	if stored == nil {
		return false
	}
	if r.life != Forever {
		before := record.ReadInstant(stored)
		if last >= Shifted(before, r.life) {
			return false
		}
		last, countAt = max(last, before), record.InstantBytes
	}
	// The count of a short frame is one byte, 0, and the frame is all that follows.
	if stored[countAt] != 0 {
		return false
	}
	head, was := stored[:countAt+1], stored[countAt+1:]
	frame := r.frame.short.add(was, last, r.arguments)
	if frame == nil {
		return false
	}
	if r.life != Forever {
		record.AppendInstant(stored[:0], last)
	}
	if r.emit != nil {
		r.frame.shortResults(frame)
	}
	if len(frame) != len(was) {
		r.table.Put(in.group, append(head, frame...), true)
	}
	return true
}

// add gives a record to its key, and puts its results in their slots.
func (r *runner) add(in *sequenced) {
	var s runningState
	found := r.load(in, &s)
	if r.step.Whole {
		r.frame.read(&s.frameState)
	} else if len(r.frame.calls) > 0 {
		r.frame.add(in.group, &s.frameState, s.last, r.arguments)
	}
	if r.emit != nil {
		r.frame.results(in.group, &s.frameState)
	}
	if r.kept > 0 {
		r.lookBack(&s)
	}
	if !r.step.Whole || r.kept > 0 {
		r.store(in, &s, found)
	}
}

// lookBack gives the results of `previous`, and then adds the record at hand to the recent ones.
func (r *runner) lookBack(s *runningState) {
	calls := r.step.Previous
	for _, p := range calls {
		r.env.Slots[p.Result] = record.NullValue()
	}
	rest, keptBytes := s.recent, 0
	for back := 1; len(rest) > 0; back++ {
		if r.step.Within != Forever {
			if s.last >= Shifted(record.ReadInstant(rest), r.step.Within) {
				break
			}
			rest = rest[record.InstantBytes:]
		}
		var list []byte
		list, rest = record.CutCompact(rest)
		values := record.Borrow(list)
		for _, p := range calls {
			slot := [1]record.Slot{record.NoSlot}
			if p.Back == back {
				slot[0] = p.Result
			}
			values = record.DecodeCompact(values, slot[:], r.env.Slots)
		}
		if back < r.kept {
			keptBytes = len(s.recent) - len(rest)
		}
	}
	r.recent = r.recent[:0]
	if r.step.Within != Forever {
		r.recent = record.AppendInstant(r.recent, s.last)
	}
	r.recent = append(record.AppendCompact(r.recent, r.arguments[len(r.arguments)-len(calls):]), s.recent[:keptBytes]...)
	s.recent = r.recent
}

func (r *runner) fire(due record.Instant, group, _ []byte) {
	if r.expires(due, group, r.life) {
		var s runningState
		r.readState(&s)
		r.frame.clear(group, &s.frameState)
	}
}
