package topology

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/windows"
)

func aggregateStep() Step {
	return Step{Name: "aggregate", Example: "{by: [url], values: {hits: count()}}",
		Doc: "Emits a row for each group. With no `by` and no window there is one row, even for no records.",
		Keys: []Key{
			{Name: "by", form: fields(), Doc: "The fields to group by, written as for `select`."},
			{Name: "values", form: namesWith(aValue()), Doc: "Names with their aggregates. Those may stand inside an expression, which can also read the `by` fields and earlier values."},
		},
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			if !s.faulty && len(items(s.keys["by"])) == 0 && len(l.pairs(s.keys["values"], "{hits: count()}")) == 0 {
				l.fail(s.node, "aggregate needs `by`, `values` or both")
			}
			return l.aggregate(s.keys["by"], s.keys["values"], r)
		}}
}

func (l *loader) aggregate(by, values *yaml.Node, r *reduction) reducers.Reducer {
	calls := &aggregateScope{loader: l, reduction: r, results: map[string]record.Slot{}}
	if w := r.in.window; w != nil && w.Scheme.Kind == windows.Sessions {
		calls.TrackSessions(readSlot(w.Time, nil), r.out.chain.slot(), r.out.chain.slot())
	}
	r.out.broken = false
	for _, field := range l.fieldList(by, r.in) {
		slot := r.out.chain.slot()
		calls.By, calls.Keys = append(calls.By, field.value), append(calls.Keys, slot)
		r.out.put(field.name, slot)
	}
	r.out.emitted = r.out.shape()
	for _, p := range l.pairs(values, "{hits: count()}") {
		if l.checkNotLabel(p.name, p.key, r.out); r.out.column(p.name) != nil {
			l.fail(p.key, "%q is a `by` field already; give this value another name", p.name)
		}
		r.out.put(p.name, r.out.chain.compute(l.expression(p.value, &scope{rows: r.out, aggregates: calls})))
	}
	r.within = &calls.Within
	return &calls.Aggregate
}

// aggregateScope gathers the aggregate calls of one step.
type aggregateScope struct {
	reducers.Builder
	loader    *loader
	reduction *reduction
	// results has the slot of each call, by its source, so that a repeated call is made once.
	results map[string]record.Slot
}

func (a *aggregateScope) call(f reducers.Function, args []expr.Expr) (expr.Eval, error) {
	want := 1
	if f.Second == reducers.Fraction || f.Second == reducers.Expression {
		want = 2
	}
	if len(args) != want && (!f.Optional || len(args) > 0) {
		return nil, fmt.Errorf("%s is written %s", f.Name, f.Signature)
	}
	sources := make([]string, len(args))
	for i, arg := range args {
		sources[i] = arg.String()
	}
	use := reducers.Use{Function: f, Source: f.Name + "(" + strings.Join(sources, ", ") + ")"}
	if slot, made := a.results[use.Source]; made {
		return readSlot(slot, nil), nil
	}
	if err := a.arguments(&use, args); err != nil {
		return nil, err
	}
	use.Result = a.reduction.out.chain.slot()
	a.results[use.Source] = use.Result
	return readSlot(use.Result, nil), a.Add(use)
}

func (a *aggregateScope) arguments(use *reducers.Use, args []expr.Expr) error {
	in := a.reduction.in
	if use.Second == reducers.Fraction {
		q, _ := args[1].Constant()
		if q.Kind() != record.Number || q.Sign() < 0 || record.CompareNumbers(q, record.Int(1)) > 0 {
			return fmt.Errorf("the q of %s is a number from 0 to 1, such as 0.9", use.Signature)
		}
		use.Fraction, args = q.Rat(), args[:1]
	}
	for _, arg := range args {
		value, err := scope{rows: in}.compileOrName(arg.String(), arg, nil)
		if err != nil {
			return err
		}
		use.Args, use.Argument = append(use.Args, value), args[0].String()
	}
	if use.Orders {
		use.Args[0] = a.loader.compared(use.Args[0], in.chain, use.Source)
	}
	if use.Second == reducers.EventTime {
		if in.time == nil {
			return errors.New(use.Name + " goes by event time, and rows have none after a reduce step with no window; use arg_min or arg_max")
		}
		use.Args = append(use.Args, readSlot(in.time(false), nil))
	}
	return nil
}
