package ops

import (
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

type runningCombiner struct {
	sequenceCombiner
	by, arguments []expr.Vector
}

// arguments returns what an entry has after its carried values: those of the calls, of the series and of `previous`.
func (r *Running) arguments() (all []expr.Vector) {
	for _, call := range r.Aggregate.Calls {
		all = append(all, call.Args...)
	}
	all = append(all, r.Aggregate.Series...)
	for _, p := range r.Previous {
		all = append(all, p.Value)
	}
	return all
}

// NewCombiner implements Reducer.
func (r *Running) NewCombiner() Combiner {
	return &runningCombiner{r.newCombiner(true), r.Aggregate.By, r.arguments()}
}

func (c *runningCombiner) Push(env *expr.Env) {
	c.setGroup(c.by, env)
	c.begin(env)
	c.pushValues(c.arguments, env)
}

// runner is the keyedStep of a Running.
type runner struct {
	*keyedOperator
	step  *Running
	frame *frame
	// life is how long a key's state is of use after its last record.
	life record.Instant
	// arguments are those of the record at hand, and slots count from 0.
	arguments []record.Value
	slots     []record.Slot
	// kept is how many records `previous` looks back at most.
	kept   int
	recent []byte
}

// runningState is what is kept under a key, which starts with last if the key can expire.
type runningState struct {
	last record.Instant
	frameState
	// recent has the time and the arguments of `previous` of the last few records, the newest first.
	recent []byte
}

// readState takes the key's state from r.state.
func (r *runner) readState(s *runningState) {
	rest := r.state
	if r.life != Forever {
		s.last, rest = record.ReadInstant(rest), rest[record.InstantBytes:]
	}
	s.recent = r.frame.cutState(rest, &s.frameState)
}

// NewOperator implements Reducer.
func (r *Running) NewOperator(host Host) Operator {
	o := r.newOperator(host)
	run := &runner{keyedOperator: o, step: r, frame: newFrame(o, r), life: min(r.Within, r.Forget), recent: state.Scratch()}
	run.arguments = state.Apart[record.Value](len(r.arguments()))
	for i := range r.arguments() {
		run.arguments, run.slots = append(run.arguments, record.Value{}), append(run.slots, record.Slot(i))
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
	const partialBytes, valueBytes, usualRows = 8, 5, 16
	calls, timeBytes := len(r.step.Aggregate.Calls), 0
	if r.life != Forever {
		timeBytes = record.InstantBytes
	}
	bytes := timeBytes + valueBytes + calls*partialBytes + r.kept*(timeBytes+len(r.step.Previous)*2*valueBytes)
	if r.frame.slides {
		bytes += int(min(r.step.Rows, usualRows)) * calls * valueBytes
	}
	return bytes
}

// load reads a record's values, and returns the state of its key.
func (r *runner) load(in *sequenced, s *runningState) (found bool) {
	record.DecodeCompact(r.carry(in.values), r.slots, r.arguments)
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
	r.next = append(r.frame.appendState(r.next, &s.frameState), s.recent...)
	r.table.Put(in.group, r.next, found)
	if !found {
		r.open(in, r.life)
	}
}

func (r *runner) preview(in *sequenced) {
	var s runningState
	found := r.load(in, &s)
	r.frame.add(in.group, &s.frameState, s.last, r.arguments)
	r.store(in, &s, found)
}

func (r *runner) take(in *sequenced) {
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
	r.send(in)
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
