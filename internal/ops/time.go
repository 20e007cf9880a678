package ops

import (
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/times"
)

// OnTime makes a record late whose time, in a slot, is behind the watermark.
func OnTime(time record.Slot) Step {
	return func(next Run) Run {
		return func(e *Env) {
			if t := e.Slots[time]; t.Instant() < e.Watermark && t.Kind() == record.Time {
				e.Late, e.LateTime = true, t.Instant()
				return
			}
			next(e)
		}
	}
}

// HasTime rejects a row that has no time in a slot.
func HasTime(time record.Slot) Step {
	return func(next Run) Run {
		return func(e *Env) {
			if e.Slots[time].Kind() != record.Time {
				e.Fail(errNoTime)
				return
			}
			next(e)
		}
	}
}

// AllOnTime is OnTime for a Bulk. No record of a batch is late.
func AllOnTime(time record.Slot) Step {
	return func(next Run) Run {
		each := InPlace([]Step{OnTime(time)}, next)
		return func(e *Env) {
			if e.Watermark == record.Earliest {
				next(e)
			} else {
				each(e)
			}
		}
	}
}

// TimeSpan is the least and the greatest of some times. The zero TimeSpan has none.
type TimeSpan struct {
	First, Last record.Instant
	Any         bool
}

// Retime is the step that gives rows a new event time.
type Retime struct {
	Value expr.Eval
	// Source is how the job writes that.
	Source string
	Parser *times.Parser
	To     record.Slot
}

// Step is its Step.
func (r *Retime) Step(next Run) Run {
	return func(e *Env) {
		t, err := EventTime(r.Value(&e.Env), r.Source, r.Parser, e.Stored)
		if err != nil {
			e.Fail(err)
			return
		}
		if !e.Retimed.Any {
			e.Retimed = TimeSpan{t, t, true}
		}
		e.Retimed.First, e.Retimed.Last = min(e.Retimed.First, t), max(e.Retimed.Last, t)
		e.Slots[r.To] = record.TimeOf(t)
		next(e)
	}
}

// EventTime reads the value that a job writes as source. A time with no year is near stored, unless that is 0.
func EventTime(v record.Value, source string, parser *times.Parser, stored record.Instant) (record.Instant, error) {
	if v.IsNull() {
		return 0, fmt.Errorf("the record has no time: %s is null or missing", source)
	}
	t, err := parser.Parse(v)
	if stored != 0 && errors.Is(err, times.ErrNoYear) {
		t, err = parser.ParseNear(v, stored)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", source, err)
	}
	return t, nil
}
