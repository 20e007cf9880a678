// Package ops has the operators: map steps, and reduce steps in their two halves.
//
// Map steps are chained closures over slots. They hold no state and may be shared by tasks; what a
// task changes lies in its Env. A record's rows are only pushed, so that the caller can apply all of
// them or, after an error, none.
//
// A combiner turns rows into sorted entries before the shuffle, and an Operator merges those and
// turns them into rows. Any split or order of the input gives the same rows in the same order.
// Nothing here does I/O.
package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// Sink takes the rows that reach the end of a chain.
type Sink interface {
	// Push notes the row in env. It reports a row that it cannot take with env.Fail.
	Push(env *expr.Env)
}

// Env is one task's working memory for a chain of steps.
type Env struct {
	_ state.Padding
	expr.Env
	Sink Sink
	// Exit is the number of the exit at which the row reaches the Sink.
	Exit int
	// Watermark makes records late. It is record.Earliest for all but live input.
	Watermark record.Instant
	// Late is set if the record came too late, and LateTime to the time that made it so.
	Late     bool
	LateTime record.Instant
	// Passed has the bits that NotePassed has set. Begin leaves it.
	Passed uint64
	// Stored is when the server stored a live record, and otherwise 0.
	Stored record.Instant
	// Retimed has the times that `time` steps have given the record's rows.
	Retimed TimeSpan
	// Counters, if they are set, take each value to count at once. Otherwise values are held back.
	Counters []Counter
	// Retracts is set if the rows are being retracted.
	Retracts bool
	// Buckets has those that the chain's lookups read.
	Buckets BucketViews

	Bulk Bulk

	// passed is set when a row has come through the steps of InPlace.
	passed  bool
	counted []pendingCount
	// counts is how many values the record has had to count.
	counts int
	// pane caches the last one that a window step found, as times mostly come in order.
	pane       windows.Window
	paneScheme *windows.Scheme
	paneValues [2]record.Value
	scratch    []byte
	names      []string
	ends       []int
	lookup     lookupBulk
	_          state.Padding
}

// NewEnv returns an Env for a chain with the given number of slots.
func NewEnv(slots int, sink Sink) *Env {
	return &Env{Env: expr.Env{Slots: state.Apart[record.Value](slots)[:slots]}, Sink: sink, scratch: state.Scratch(), Watermark: record.Earliest}
}

// Begin readies e for the next record.
func (e *Env) Begin() {
	e.Reset()
	e.Late, e.Retimed.Any, e.counted, e.counts = false, false, e.counted[:0], 0
}

// Run is a step together with all that follow it.
type Run func(*Env)

// Step puts one step in front of the rest of a chain.
type Step func(next Run) Run

// Exit pushes rows into the Env's Sink.
func Exit(number int) Run {
	return func(e *Env) {
		if e.Err() == nil {
			e.Exit = number
			e.Rows.Count++
			e.Sink.Push(&e.Env)
		}
	}
}

// NotePassed is a step that sets a bit in the Env's Passed when a row gets through another.
func NotePassed(step Step, bit uint64) Step {
	return func(next Run) Run {
		return step(func(e *Env) {
			e.Passed |= bit
			next(e)
		})
	}
}

// Fork gives each row to some Runs in turn.
func Fork(branches []Run) Run {
	if len(branches) == 1 {
		return branches[0]
	}
	return func(e *Env) {
		for _, branch := range branches {
			branch(e)
		}
	}
}

// StagingSink is a Sink whose rows take effect together, or not at all.
type StagingSink interface {
	// Push notes the row in env, whose values must stay valid until Apply or Discard. It ends
	// with a call of env.NotePushed.
	Sink
	// Apply adds the pushed rows, and Discard forgets them.
	Apply()
	Discard()
}
