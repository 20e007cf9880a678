package dataflow

import (
	"cmp"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// Schedule says which moves of a watermark matter to a job.
type Schedule struct {
	// Windows has each way in which the job divides time.
	Windows []*windows.Scheme
	// tick, unless it is 0, makes each of its multiples matter too.
	tick record.Instant
	// reach is how long after a record or a window something may be due, besides windows.
	reach record.Instant
	// checksTimes is set if lanes find records late whose windows are still open.
	checksTimes bool
}

// arrivalTick is for steps whose records wait for no watermark. It frees their state, and ends their waits for a match.
const arrivalTick = record.Instant(time.Second)

func (s *Schedule) extend(by record.Instant) { s.reach = ops.Shifted(s.reach, by) }

// add takes a stage's reducer.
func (s *Schedule) add(reducer ops.Reducer) {
	switch step := reducer.(type) {
	case *ops.EmptyWindows:
		if step.For.IsZero() {
			s.extend(ops.Forever)
		}
		s.extend(step.For.Longest() + 2*step.Window.Scheme.Size())
	case *ops.SessionRecords:
	case ops.Sequencer:
		sequence := step.Sequenced()
		if sequence.Pace == windows.ByTime {
			s.tick = 1
			s.extend(1)
		} else if sequence.Pace == windows.ByArrival && sequence.Measures {
			s.tick = cmp.Or(s.tick, arrivalTick)
			s.extend(2 * arrivalTick)
		}
		if sequence.Lag != ops.Forever {
			s.extend(sequence.Lag)
		} else if sequence.Prefix.Windowed() {
			s.extend(2 * sequence.Prefix.Scheme.Size())
		}
	}
}

// NeedsWatermark reports whether any move does.
func (s *Schedule) NeedsWatermark() bool { return len(s.Windows) > 0 || s.tick > 0 }

// ClosesWindow reports whether some window may end as the watermark moves from one time to another.
func (s *Schedule) ClosesWindow(from, to record.Instant) bool {
	return slices.ContainsFunc(s.Windows, func(scheme *windows.Scheme) bool { return scheme.MayClose(from, to) })
}

// Matters reports whether anything may fall due on such a move.
func (s *Schedule) Matters(from, to record.Instant) bool {
	return s.tick > 0 && to/s.tick > from/s.tick || s.ClosesWindow(from, to)
}

// LateFrom returns the lowest watermark by which a lane may find a record of some time late.
func (s *Schedule) LateFrom(t record.Instant) record.Instant {
	from := record.Latest
	for _, scheme := range s.Windows {
		if scheme.Fits(t) {
			from = min(from, scheme.Closes(t, scheme.Pane(t)))
		}
	}
	if s.checksTimes || from == record.Latest {
		return ops.Shifted(t, 1)
	}
	return from
}

// LastDue returns a watermark that releases all rows that come of records up to some time.
func (s *Schedule) LastDue(t record.Instant) record.Instant {
	if t == record.Earliest {
		return t
	}
	t = ops.Shifted(t, s.reach)
	for _, scheme := range s.Windows {
		t = ops.Shifted(scheme.LastEnd(t), s.reach)
	}
	return t
}
