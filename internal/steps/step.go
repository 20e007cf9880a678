// Package steps has the map steps: functions from one record to any number of rows.
//
// Steps are chained closures over slots. They hold no state and may be shared by tasks; what a
// task changes lies in its Env. A record's steps only stage their effects, so that the caller can
// apply all of them or, after an error, none.
package steps

import (
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// Sink takes the rows that reach the end of a chain.
type Sink interface {
	// Stage notes the row in env. It reports a row that it cannot take with env.Fail.
	Stage(env *expr.Env)
}

// Env is one task's working memory for a chain of steps.
type Env struct {
	expr.Env
	Sink Sink
	// Watermark makes records late. It is record.Earliest for all but live input.
	Watermark record.Instant
	// Late is set if the record came after its window had closed, and ClosedAt to when that was.
	Late     bool
	ClosedAt record.Instant
	// Counters, if they are set, take each value to count at once. Otherwise values are staged.
	Counters []Counter

	counted []counted
	// counts is how many values the record has had to count.
	counts int
	// pane caches the last one that a window step found, as times mostly come in order.
	pane       windows.Window
	paneScheme *windows.Scheme
	scratch    []byte
	names      []string
}

// NewEnv returns an Env for a chain with the given number of slots.
func NewEnv(slots int, sink Sink) *Env {
	return &Env{Env: expr.Env{Slots: make([]record.Value, slots)}, Sink: sink, Watermark: record.Earliest}
}

// Begin readies e for the next record.
func (e *Env) Begin() {
	e.Reset()
	e.Late, e.counted, e.counts = false, e.counted[:0], 0
}

// Run is a step together with all that follow it.
type Run func(*Env)

// Step puts one step in front of the rest of a chain.
type Step func(next Run) Run

// Chain joins steps, and ends them in the Env's Sink.
func Chain(steps []Step) Run {
	run := Run(func(e *Env) {
		if e.Err() == nil {
			e.Sink.Stage(&e.Env)
		}
	})
	for i := len(steps) - 1; i >= 0; i-- {
		run = steps[i](run)
	}
	return run
}

// Filter keeps the rows for which condition holds.
func Filter(condition expr.Eval) Step {
	holds := expr.Condition(condition)
	return func(next Run) Run {
		return func(e *Env) {
			if holds(&e.Env) {
				next(e)
			}
		}
	}
}

// Set puts a value in a slot.
func Set(slot record.Slot, value expr.Eval) Step {
	return func(next Run) Run {
		return func(e *Env) {
			e.Slots[slot] = value(&e.Env)
			next(e)
		}
	}
}

// Explode makes a row for each element of a list, with the element in slot.
func Explode(slot record.Slot, list expr.Eval) Step {
	return func(next Run) Run {
		return func(e *Env) {
			v := list(&e.Env)
			if !v.IsNull() && v.Kind() != record.List {
				e.Fail(fmt.Errorf("explode needs a list, and %s is %s", record.Describe(v), v.Kind().WithArticle()))
				return
			}
			for rest := v.Str(); rest != "" && e.Poll(); {
				e.Slots[slot], rest = record.Decode(rest)
				next(e)
			}
		}
	}
}
