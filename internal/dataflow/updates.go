package dataflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// addUpdates gives each stage of a job whose results update its Updates.
func (o *opener) addUpdates() {
	unfreed := map[int]bool{}
	for i, s := range o.Stages {
		stored := &o.Program.Stages[i+1]
		combine := &o.Program.Stages[stored.Reducer.Stage].Chains[stored.Reducer.Chain].Nodes[stored.Reducer.Node]
		out := o.KeyPrefix(stored.Chains[0].Nodes[0].Prefix)
		slots := slices.DeleteFunc(append(combine.Args.Written(), out.Start, out.End, out.Output), func(slot record.Slot) bool { return slot == record.NoSlot })
		// Rows that are alike need places of their own only if a later step takes them in turn.
		numbers := s.Chain.ReadsPlaces && (s.Chain.multiplies || o.Remembers())
		switch s.Reducer.(type) {
		case *ops.Sort, *ops.Join, *ops.Nest:
		default:
			numbers = false
		}
		s.Updates = &ops.Updates{Reducer: s.Reducer, Retracts: combine.Args[plan.Retracts].Flag, Slots: slots, Out: out, Places: s.Chain.ReadsPlaces, Numbers: numbers,
			Unfreed: unfreed[i+1]}
		for _, reader := range stored.Readers {
			unfreed[reader] = unfreed[reader] || s.Updates.Unfreed || s.Hold(0) == record.Earliest
		}
	}
}

// Follows returns the input whose bucket, or whose table of another job, the stage keeps, if it keeps one.
func (s *Stage) Follows() (input int, follows bool) {
	if latest, isTable := s.Reducer.(*ops.Latest); isTable {
		return int(latest.Input), latest.Follows
	}
	return 0, false
}

// holdUpdates is Hold where results update. No row is late there, so one that gets a new time may have any.
func (s *Stage) holdUpdates(watermark record.Instant) record.Instant {
	_, settles := s.Reducer.(*ops.Settle)
	switch {
	case s.Chain.Retimes:
	case s.Sequence != nil:
		return s.Sequence.Hold(watermark)
	case settles || s.Prefix.Windowed():
		return watermark
	}
	return record.Earliest
}

// updateNotes says what the steps of a job whose results update cost, where a user may not expect that.
func (g *Graph) updateNotes() (notes []string) {
	for i, s := range g.Stages {
		number := i + 1
		note := func(format string, args ...any) {
			notes = append(notes, fmt.Sprintf("in reduce %d, ", number)+fmt.Sprintf(format, args...))
		}
		aggregate, aggregates := s.Reducer.(*ops.Aggregate)
		if aggregates && s.Updates.Retracts && !aggregate.InSessions() {
			for _, source := range aggregate.AddsUpAgain() {
				note("rows may leave again, so %s keeps all their values, and adds up a group's anew whenever that changes", source)
			}
		}
		if _, custom := s.Reducer.(*ops.CustomReduce); custom {
			note("the Go reducer keeps all records, and runs twice on all of a group's whenever that changes")
		}
		if out := s.Updates.Out; out.Windowed() && out.Scheme.Kind == windows.Growing && s.Sequence == nil && !s.Updates.Retracts {
			note("a record changes a row for each later step of its growing window; a window with only a `size` shows the total so far in one row")
		}
		if s.Updates.Unfreed && (s.Updates.Out.Windowed() || s.Sequence != nil && s.Sequence.Pace == windows.ByTime) {
			note("an earlier step can change a row of any time, so nothing is late and all state is kept for good")
		} else if s.Unbounded != "" {
			note("%s", s.Unbounded)
		}
	}
	if len(notes) > 0 {
		last := &notes[len(notes)-1]
		*last = strings.TrimSuffix(*last, ".") + ". `riffle status` shows how much each step holds"
	}
	return notes
}
