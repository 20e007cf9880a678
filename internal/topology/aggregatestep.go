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
	calls.By, calls.Keys = l.groupBy(by, r)
	r.out.emitted = r.out.shape()
	for _, p := range l.pairs(values, "{hits: count()}") {
		l.checkNotLabel(p.name, p.key, r.out)
		if r.out.column(p.name) != nil {
			l.fail(p.key, "%q is a `by` field already; give this value another name", p.name)
		}
		r.out.put(p.name, r.out.chain.compute(l.expression(p.value, &scope{rows: r.out, aggregates: calls})))
	}
	r.within = &calls.Within
	return &calls.Aggregate
}

// groupBy returns the values that make a group, and the columns that they become.
func (l *loader) groupBy(by *yaml.Node, r *reduction) (values []expr.Eval, columns []record.Slot) {
	for _, field := range l.fieldList(by, r.in) {
		slot := r.out.chain.slot()
		values, columns = append(values, field.value), append(columns, slot)
		r.out.put(field.name, slot)
	}
	return values, columns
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
	use := reducers.Use{Function: f, Source: callSource(f.Name, args)}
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

func callSource(name string, args []expr.Expr) string {
	sources := make([]string, len(args))
	for i, arg := range args {
		sources[i] = arg.String()
	}
	return name + "(" + strings.Join(sources, ", ") + ")"
}

func (a *aggregateScope) compileAll(args []expr.Expr) (values []expr.Eval, _ error) {
	for _, arg := range args {
		value, err := scope{rows: a.reduction.in}.compileOrName(arg.String(), arg, nil)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (a *aggregateScope) arguments(use *reducers.Use, args []expr.Expr) (err error) {
	in := a.reduction.in
	if use.Second == reducers.Fraction {
		q, _ := args[1].Constant()
		if q.Kind() != record.Number || q.Sign() < 0 || record.CompareNumbers(q, record.Int(1)) > 0 {
			return fmt.Errorf("the q of %s is a number from 0 to 1, such as 0.9", use.Signature)
		}
		use.Fraction, args = q.Rat(), args[:1]
	}
	if use.Args, err = a.compileAll(args); err != nil {
		return err
	}
	if len(args) > 0 {
		use.Argument = args[0].String()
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
