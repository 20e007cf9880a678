package resolve

import (
	"slices"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
)

// Origin returns what `first` and `last` order the rows by.
func (rows *Rows) Origin() *expr.Node { return expr.Origin(rows.since(rows)) }

// sinceOf returns a Rows.since that reads a time.
func sinceOf(time func(*Rows, bool) record.Slot) func(*Rows) *expr.Node {
	return func(rows *Rows) *expr.Node { return expr.Slot(time(rows, false)) }
}

// KeepOrigin returns the argument with which a step takes the origins of whole records through its
// shuffle. It has none unless some of the given rows have a time of their own, and a later step goes by it.
func (r *Reduction) KeepOrigin(of ...*Rows) plan.Arg {
	if !r.OrderMatters || !slices.ContainsFunc(of, func(rows *Rows) bool { return rows.timed }) {
		return plan.Arg{}
	}
	origin := plan.Values(Null())
	if slices.Contains(of, r.In) {
		origin = plan.Values(r.In.Origin())
	}
	slot, otherwise := r.Out.NewSlot(), r.Out.since
	r.Out.since = func(rows *Rows) *expr.Node { return expr.First(expr.Slot(slot), otherwise(rows)) }
	origin.Slots, r.Out.timed = append(origin.Slots, slot), true
	return origin
}

// orderMatters says of each step whether a later one calls `first` or `last` on its rows.
func orderMatters(steps []plan.Step, kinds []Kind) []bool {
	matters := make([]bool, len(steps))
	for i, step := range slices.Backward(steps) {
		kind := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == step.Kind })
		passes := kind < 0 || !kinds[kind].Reduces || keepsRecords(&kinds[kind], step.Args)
		asks := passes && matters[i] || callsForOrigin(step.Args)
		for _, input := range step.Inputs {
			matters[input] = matters[input] || asks
		}
	}
	return matters
}

// keepsRecords is false of a step that lists the fields to emit, as `distinct` may.
func keepsRecords(kind *Kind, args plan.Args) bool {
	listsFields := kind.Value != nil && kind.Value.Type == plan.Fields && len(args[plan.Bare].Exprs) > 0
	return kind.KeepsRecords && !listsFields
}

func callsForOrigin(args plan.Args) bool {
	for _, arg := range args {
		for _, e := range arg.Exprs {
			if e.Tree == nil {
				continue
			}
			for n := range e.Tree.All() {
				if n.Op != expr.OpCall {
					continue
				}
				if f, isAggregate := agg.Find(n.Name); isAggregate && f.Second == agg.Origin {
					return true
				}
			}
		}
	}
	return false
}
