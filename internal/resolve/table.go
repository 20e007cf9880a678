package resolve

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// KeepTime returns the argument with which a table takes its records' times through its shuffle, if a later step may go by them.
//
// A record that deletes needs none, so one that lacks its time is rejected only where a step asks for it.
func (r *Reduction) KeepTime() plan.Arg {
	if !r.TimeMatters {
		return plan.Arg{}
	}
	time, checked := plan.Values(r.In.Time()), r.Out.NewSlot()
	time.Slots, r.Out.timed = []record.Slot{r.Out.NewSlot()}, r.In.timed
	r.Out.time = func(rows *Rows, required bool) record.Slot {
		if required && !r.In.timed {
			r.In.time(r.In, true)
		} else if required {
			rows.Fill(checked, func() { rows.Add(plan.KindTime, plan.Args{"has": plan.Values(expr.Slot(time.Slots[0]))}) })
		}
		return time.Slots[0]
	}
	return time
}

// CountStage counts one that a rewrite may add for a map step.
func (s *Step) CountStage(rows *Rows) {
	if s.Updates() && !rows.fromLane {
		s.countStages(nil)
	}
}
