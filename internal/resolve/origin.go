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
	origin.Slots, r.Out.timed, r.Out.hasOrigin = append(origin.Slots, slot), true, true
	return origin
}

// laterUse is what later steps go by, of a step's rows.
type laterUse struct {
	// order is set if one calls `first` or `last`, or takes them in order. time is set if one may read their time, or needs their watermark.
	order, time bool
}

func laterUses(steps []plan.Step, kinds []Kind) []laterUse {
	uses := make([]laterUse, len(steps))
	for i, step := range slices.Backward(steps) {
		kind := slices.IndexFunc(kinds, func(k Kind) bool { return k.Name == step.Kind })
		passes := kind < 0 || !kinds[kind].Reduces || keepsRecords(&kinds[kind], step.Args)
		remembers := kind >= 0 && kinds[kind].remembers(step.Args)
		for _, input := range step.Inputs {
			use := &uses[input]
			use.order = use.order || passes && uses[i].order || remembers || callsForOrigin(step.Args)
			use.time = use.time || uses[i].time || remembers || step.Kind == plan.KindWindow || step.Kind == plan.KindTime || len(step.Inputs) > 1
		}
	}
	return uses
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
