package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// leastSlidingPanes is the number of panes from which on a value costs less to add and take away than to merge for each window.
const leastSlidingPanes = 8

// seriesWindow is the paneWindow of an Aggregate that reads series. It lets them slide while the
// window has many panes and they fit in memory, and otherwise merges. The rows are the same either way.
type seriesWindow struct {
	merged    paneWindow
	closed    *paneQueue
	aggregate *Aggregate
	host      Host
	// sliding is nil, or has just the panes of closed.
	sliding *slidingSeries
	// backoff is how many windows are to be merged before sliding is built again.
	backoff int
}

func newSeriesPanes(a *Aggregate, host Host) *panes {
	p := newPanes(a, &a.Prefix, host)
	p.window = &seriesWindow{merged: p.window, closed: &p.closed, aggregate: a, host: host}
	return p
}

func (s *seriesWindow) push(pane windows.Window, in *state.Merge) error {
	if err := s.merged.push(pane, in); err != nil {
		return err
	}
	return s.slideOver(s.closed.panes[len(s.closed.panes)-1:])
}

// slideOver adds panes to sliding, and gives that up if it outgrows the budget.
func (s *seriesWindow) slideOver(panes []pane) error {
	for i := 0; s.sliding != nil && i < len(panes); i++ {
		fits, err := s.sliding.add(&panes[i])
		if err != nil {
			return err
		}
		if !fits {
			// Building it again reads all panes, so this many windows share the cost.
			s.backoff = s.closed.depth()
			s.stopSliding()
		}
	}
	return nil
}

func (s *seriesWindow) emit(w windows.Window, env *expr.Env, emit Emit) error {
	if s.sliding == nil && s.backoff == 0 && s.closed.depth() >= leastSlidingPanes {
		s.sliding = newSlidingSeries(s.aggregate, s.host)
		if err := s.slideOver(s.closed.panes); err != nil {
			return err
		}
	}
	if s.sliding != nil {
		return s.sliding.emit(w, env, emit)
	}
	s.backoff = max(s.backoff-1, 0)
	return s.merged.emit(w, env, emit)
}

func (s *seriesWindow) dropBefore(start record.Instant) error {
	leaving := s.closed.before(start)
	if len(leaving) == len(s.closed.panes) {
		s.stopSliding()
	}
	if s.sliding != nil {
		if err := s.sliding.remove(leaving, start); err != nil {
			return err
		}
	}
	return s.merged.dropBefore(start)
}

func (s *seriesWindow) stopSliding() {
	if s.sliding != nil {
		s.sliding.close()
		s.sliding = nil
	}
}
