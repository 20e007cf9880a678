package resolve

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/windows"
)

// Reduction is the resolving of a reduce step for the rows of one input.
type Reduction struct {
	// All are the rows of every input, and In those of this one.
	All []*Rows
	In  *Rows
	// Out starts with no fields, in a new chain. Only that of the first input is kept.
	Out *Rows
	// OrderMatters is set if a later step calls `first` or `last` on the step's rows.
	OrderMatters bool

	emitted record.Shape
	combine int
}

// Emitted notes that Out now has the fields to show of a row that is rejected.
func (r *Reduction) Emitted() { r.emitted = r.Out.Shape() }

// Demand tells the step's operator, by the argument plan.Demanded, that a later step names a field.
func (r *Reduction) Demand(name string) {
	out := &r.Out.resolver.out
	out.Demands = append(out.Demands, plan.Demand{Node: r.combine, Readings: [][]string{{name}}})
}

// reduce ends the chains of all inputs, and starts the next. Each input gets a Combine node of its own, since their slots differ.
func (s *Step) reduce(kind *Kind, all []*Rows) *Rows {
	reductions, args := make([]*Reduction, len(all)), make([]plan.Args, len(all))
	for i, in := range all {
		s.checkWindows(kind, in, all[0])
		reductions[i] = &Reduction{All: all, In: in, Out: in.afterShuffle(), OrderMatters: s.orderMatters}
		args[i] = kind.Reduce(s, reductions[i])
	}
	first := reductions[0]
	head := plan.Node{Role: plan.Reduce, Kind: s.Kind, Text: s.Text, Args: plan.Args{"row": plan.Reads(first.emitted)}, Prefix: new(first.Out.prefix)}
	for i, r := range reductions {
		prefix := r.In.prefix
		// Only the reduce step can join the panes of sessions.
		prefix.ByPane = r.In.InSessions()
		r.In.sessionsAt = nil
		r.combine = r.In.add(plan.Node{Role: plan.Combine, Kind: s.Kind, Text: "combine for " + s.Kind, Args: args[i], Prefix: &prefix})
		head.Inputs = append(head.Inputs, r.combine)
	}
	first.Out.start(head)
	return first.Out
}

func (s *Step) checkWindows(kind *Kind, in, first *Rows) {
	windowed := in.prefix.Windowed()
	switch {
	case in.label != first.label || windowed != first.prefix.Windowed() || windowed && in.prefix.Window != first.prefix.Window:
		s.Fail(s.At, "the rows that %s brings together must have the same windows and outputs", s.Kind)
	case !windowed || s.out.Windows[in.prefix.Window].Kind != windows.Sessions:
	case !in.InSessions():
		s.Fail(s.At, "each session is a window of its own, so %s needs a new `window` step before it, such as `window: none`", s.Kind)
	case !kind.TakesSessions:
		s.Fail(*in.sessionsAt, "a window with a gap needs `aggregate` as the next reduce step, but the next is %s", s.Kind)
	}
}

// afterShuffle returns a reduce step's rows before it has given them any field.
func (rows *Rows) afterShuffle() *Rows {
	out := &Rows{branch: rows.resolver.newBranch(rows.chain.Times.Merged(), rows.chain.Decimal), prefix: plan.NoPrefix(), Broken: rows.Broken,
		label: rows.label, outputs: rows.outputs, showWindow: true}
	out.since = func(*Rows) *expr.Node { return expr.Literal(record.TimeOf(0)) }
	if rows.label != "" {
		out.prefix.Output = out.NewSlot()
	}
	if rows.prefix.Windowed() {
		out.prefix.Start, out.prefix.End, out.prefix.Window = out.NewSlot(), out.NewSlot(), rows.prefix.Window
		out.timeBefore(out.prefix.End)
		out.since = sinceOf(out.time)
	}
	out.order = out.prefix
	return out
}
