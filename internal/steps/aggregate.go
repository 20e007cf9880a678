package steps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
)

func aggregateStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: plan.KindAggregate, Example: "{by: [url], values: {hits: count()}}", OwnInput: true,
			Doc: "Emits a row for each group. With no `by` and no window there is one row, even for no records.",
			Keys: []plan.Param{
				{Name: "by", Type: plan.Fields, Doc: "The fields to group by, written as for `select`."},
				{Name: "values", Type: plan.Named, Example: "{hits: count()}", Doc: "Names with their aggregates. Those may stand inside an expression, which can also read the `by` fields and earlier values."},
			}},
		Sessions: resolve.MergedSessions,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			if !s.Faulty && len(s.Args["by"].Exprs)+len(s.Args["values"].Exprs) == 0 {
				s.Fail(s.At, "aggregate needs `by`, `values` or both")
			}
			args := resolveAggregate(s, s.Args["by"], s.Args["values"], r)
			if empty := r.In.TakeEmpty(); empty != nil {
				args[plan.EmptyFor] = *empty
				if empty.Text == "" && len(args["by"].Exprs) > 0 {
					r.Head[plan.Unbounded] = plan.Arg{Text: "`empty: true` keeps every group for good; a length such as `empty: 1h` would bound that"}
				}
			}
			return args
		},
		BuildReduce: buildAggregate,
	}
}

func resolveAggregate(s *resolve.Step, by, values plan.Arg, r *resolve.Reduction) plan.Args {
	calls := &aggregateCalls{Reduction: r, results: map[string]*expr.Node{}}
	if r.In.InSessions() {
		for _, function := range []string{ops.SessionStart: "min", ops.SessionEnd: "max"} {
			calls.add("", plan.Args{"function": {Text: function}, "of": plan.Values(r.In.Time())}, expr.Declaration{})
		}
	}
	r.Out.Broken = false
	by = groupBy(s, by, r)
	r.Out.Grouped(by.Slots)
	r.Out.Identify(namesOf(by), by.Slots)
	r.Emitted()
	for _, value := range values.Exprs {
		r.Out.CheckNotLabel(value.Name, value.NameAt)
		if r.Out.Column(value.Name) != nil {
			s.Fail(value.NameAt, "%q is a `by` field already; give this value another name", value.Name)
		}
		calls.loose = value.Loose
		r.Out.Put(value.Name, r.Out.Compute(r.Out.ValueWith(value, calls)))
	}
	if s.Updates() && len(calls.calls) > ops.MaxSeries {
		s.Fail(s.At, "where results update, one step can have at most %d aggregates", ops.MaxSeries)
	}
	return plan.Args{"by": by, "calls": {Groups: calls.calls}}
}

// groupBy returns the values that make a group, with the slots of the columns that they become.
func groupBy(s *resolve.Step, by plan.Arg, r *resolve.Reduction) plan.Arg {
	by = r.In.Group(by, s.Kind)
	for _, field := range by.Exprs {
		slot := r.Out.PutNew(field.Name)
		r.Out.Declare(slot, expr.DeclarationOf(field.Tree))
		by.Slots = append(by.Slots, slot)
	}
	return by
}

// aggregateCalls gathers the aggregate calls of one step. Their order, and that of their series, is the layout of its partials.
type aggregateCalls struct {
	*resolve.Reduction
	calls []plan.Args
	// results has the value of each call, by its source, so that a repeated call is made once.
	results map[string]*expr.Node
	// series are the arguments whose distinct values some calls read.
	series []seriesKey
	// loose is that of the value at hand.
	loose bool
	// byPosition is set if the operator tells `first` and `last` the order of the records.
	byPosition bool
	// earlier has the names of the step's values so far, where an argument may be taken to read those.
	earlier []string
}

type seriesKey struct {
	argument, order string
	takes           agg.Takes
}

func (a *aggregateCalls) add(source string, call plan.Args, result expr.Declaration) *expr.Node {
	slot := a.Out.NewSlot()
	call["source"], call["to"] = plan.Arg{Text: source}, plan.Writes(slot)
	a.calls, a.results[source] = append(a.calls, call), expr.Declare(expr.Slot(slot), result)
	return a.results[source]
}

func callSource(name string, args []*expr.Node) string {
	sources := make([]string, len(args))
	for i, arg := range args {
		sources[i] = arg.Written()
	}
	return name + "(" + strings.Join(sources, ", ") + ")"
}

func (a *aggregateCalls) resolveAll(args []*expr.Node) (values []*expr.Node, _ error) {
	for _, arg := range args {
		for n := range arg.All() {
			if n.Op == expr.OpField && slices.Contains(a.earlier, n.Path[0]) {
				return nil, fmt.Errorf("%q is a value of this step, and an argument reads the record as it came; use it in a second `running` step, or give the value another name", n.Path[0])
			}
		}
		value, err := a.In.Resolve(plan.Expr{Tree: arg, Source: arg.Written(), Loose: a.loose}, nil)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (a *aggregateCalls) CallCustom(e *extension.Extension, args []*expr.Node) (*expr.Node, error) {
	if err := e.CheckArity(len(args)); err != nil {
		return nil, err
	}
	source := callSource(e.Name, args)
	if result, made := a.results[source]; made {
		return result, nil
	}
	values, err := a.resolveAll(args)
	if err != nil {
		return nil, err
	}
	return a.add(source, plan.Args{"with": {Text: e.Name}, "of": plan.Values(values...)}, expr.Declaration{}), nil
}

func (a *aggregateCalls) Call(f agg.Function, args []*expr.Node) (_ *expr.Node, err error) {
	if least, most := f.Arity(); len(args) < least || len(args) > most {
		return nil, fmt.Errorf("%s is written %s", f.Name, f.Signature)
	}
	source, call := callSource(f.Name, args), plan.Args{"function": {Text: f.Name}}
	if result, made := a.results[source]; made {
		return result, nil
	}
	if f.Second == agg.Fraction {
		q := args[1].Value
		if q.Kind() != record.Number || q.Sign() < 0 || record.CompareNumbers(q, record.Int(1)) > 0 {
			return nil, fmt.Errorf("the q of %s is a number from 0 to 1, such as 0.9", f.Signature)
		}
		call["q"], args = plan.Values(args[1]), args[:1]
	}
	if call["of"], err = a.arguments(&f, source, args); err != nil {
		return nil, err
	}
	if f.Second == agg.Origin && a.byPosition {
		call["by position"] = plan.Arg{Flag: true}
	}
	if f.Series {
		key := seriesKey{argument: args[0].Written(), takes: f.Takes}
		if len(args) > 1 {
			key.order = args[1].Written()
		}
		if call["series"], err = a.seriesOf(key); err != nil {
			return nil, err
		}
	}
	if f.Distinct {
		call["check"] = watch(a.In, plan.Check{Kind: plan.Grouping, Place: source, Values: [2]string{args[0].Written()}})
	}
	var result expr.Declaration
	if f.GivesArgument {
		result = expr.DeclarationOf(call["of"].Exprs[0].Tree)
	}
	return a.add(source, call, result), nil
}

// watch returns an argument with the index of a check.
func watch(rows *resolve.Rows, check plan.Check) plan.Arg {
	return plan.Arg{Number: int64(rows.Watch(check))}
}

func (a *aggregateCalls) arguments(f *agg.Function, source string, args []*expr.Node) (plan.Arg, error) {
	for _, arg := range args {
		if err := a.In.RefuseText(arg, "the argument of "+f.Name); err != nil {
			return plan.Arg{}, err
		}
	}
	values, err := a.resolveAll(args)
	if err != nil {
		return plan.Arg{}, err
	}
	order := func(i int, op expr.Op) {
		values[i] = a.In.Ordered(op, values[i], plan.Check{Kind: plan.Ordering, Place: source, Values: [2]string{args[i].Written()}, Descending: f.Greatest})
	}
	switch {
	case f.Orders == agg.OrdersFirst:
		order(0, expr.OpOrdered)
	case f.Orders == agg.OrdersSecond && len(args) > 1:
		order(1, expr.OpOrderKey)
	case f.Second == agg.Origin && a.byPosition:
		values = append(values, resolve.Null())
	case f.Second == agg.Origin:
		values = append(values, a.In.Origin())
	}
	return plan.Values(values...), nil
}

// seriesOf lets calls over one expression share its series.
func (a *aggregateCalls) seriesOf(key seriesKey) (plan.Arg, error) {
	if !slices.Contains(a.series, key) {
		if len(a.series) == ops.MaxSeries {
			return plan.Arg{}, fmt.Errorf("one step can take quantiles, distinct counts and lists of at most %d expressions", ops.MaxSeries)
		}
		a.series = append(a.series, key)
	}
	return plan.Arg{Number: int64(slices.Index(a.series, key))}, nil
}

func buildCalls(b *Builder) *ops.Aggregate {
	aggregate := &ops.Aggregate{Prefix: b.Prefix, By: b.Vectors("by"), Keys: b.Args["by"].Slots, Checks: b.Args["by"].Numbers, SeriesChecks: map[int]int{}}
	for _, args := range b.Args["calls"].Groups {
		aggregate.Calls = append(aggregate.Calls, buildCall(&Builder{Linker: b.Linker, Args: args}, aggregate))
	}
	return aggregate
}

func buildAggregate(b *Builder) ops.Reducer {
	aggregate := buildCalls(b)
	switch spreads, final := b.Args[plan.Spreads].Slots, b.Args[plan.Final].Slots; {
	case len(spreads) > 0:
		return &ops.Spread{Aggregate: aggregate, Key: spreads[0], Value: spreads[1]}
	case len(final) > 0:
		return &ops.Final{Aggregate: aggregate, Key: final[0], Value: final[1]}
	}
	return aggregate
}

// buildCall also gives the aggregate the call's series, if it is the first to read that.
func buildCall(b *Builder, aggregate *ops.Aggregate) ops.Call {
	call := ops.Call{Source: b.Args["source"].Text, Series: ops.NoSeries, Result: b.Slot("to"), ByPosition: b.Args["by position"].Flag}
	if b.Args.Has("with") {
		site := b.Extensions.Find(b.Args["with"].Text).CalledWith(b.Evals("of"), b.Options.TimeReader())
		call.Source, call.Args, call.New = site.Name, []expr.Vector{{Eval: site.Checked}}, func() agg.Accumulator { return agg.Custom(site) }
		return call
	}
	f, known := agg.Find(b.Args["function"].Text)
	if !known {
		b.Check(fmt.Errorf("unknown aggregate %q", b.Args["function"].Text))
		return call
	}
	call.Args = b.Vectors("of")
	params := agg.Params{Paired: f.Second == agg.OptionalOrder && len(call.Args) > 1}
	if b.Args.Has("q") {
		params.Q = b.Args["q"].Exprs[0].Tree.Value.Rat()
	}
	if f.Orders == agg.OrdersFirst {
		params.Order = expr.OrderOf(b.Args["of"].Exprs[0].Tree, b.Options)
	}
	call.Args, call.New = f.Arguments(call.Args, call.Source), func() agg.Accumulator { return f.New(params) }
	if f.Series {
		call.Series, call.ByRank = int(b.Args["series"].Number), f.Counted
		if call.Series == len(aggregate.Series) {
			aggregate.Series = append(aggregate.Series, call.Args[0])
		}
		if _, checked := aggregate.SeriesChecks[call.Series]; f.Distinct && !checked {
			aggregate.SeriesChecks[call.Series] = int(b.Args["check"].Number)
		}
		if !f.Counted {
			call.Args = nil
		}
	}
	return call
}
