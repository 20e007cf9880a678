package topology

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/steps"
)

// extensions are those that a job may use, and those that it does.
type extensions struct{ offered, used extension.Set }

// offer gives the job a program's extensions. A stored job gets exactly those that it was deployed
// with, so that its names mean the same in every program.
func (l *loader) offer(own extension.Set) error {
	l.extensions.offered = own
	if l.files.Open != nil {
		return nil
	}
	declared, err := extension.Declared(l.files.Assets)
	l.extensions.offered, l.plan.Lacking = own.Resolve(declared)
	return err
}

// declare adds the last asset, which lets a program that lacks the job's extensions plan it.
func (l *loader) declare() {
	if used := l.extensions.used; used != nil {
		slices.SortFunc(used, func(a, b *extension.Extension) int { return strings.Compare(a.Name, b.Name) })
		l.plan.Assets = append(l.plan.Assets, used.Encode())
	}
}

// use returns the extension of a kind and a name, or nil.
func (x *extensions) use(kind extension.Kind, name string) *extension.Extension {
	e := x.offered.Find(name)
	if e == nil || e.Kind != kind {
		return nil
	}
	if !slices.Contains(x.used, e) {
		x.used = append(x.used, e)
	}
	return e
}

// Function implements expr.Own.
func (x *extensions) Function(name string, o expr.Options) (func([]expr.Eval) (expr.Eval, error), bool) {
	e := x.use(extension.Function, name)
	if e == nil {
		return nil, x.use(extension.Aggregate, name) != nil
	}
	return func(args []expr.Eval) (expr.Eval, error) {
		return e.CalledWith(args, o.TimeReader()).Eval, e.CheckArity(len(args))
	}, true
}

func (a *aggregateScope) callCustom(e *extension.Extension, args []expr.Expr) (expr.Eval, error) {
	if err := e.CheckArity(len(args)); err != nil {
		return nil, err
	}
	source := callSource(e.Name, args)
	if _, made := a.results[source]; !made {
		values, err := a.compileAll(args)
		if err != nil {
			return nil, err
		}
		a.results[source] = a.reduction.out.chain.slot()
		a.AddCustom(e.CalledWith(values, a.reduction.in.options.TimeReader()), a.results[source])
	}
	return readSlot(a.results[source], nil), nil
}

func mapStep() Step {
	return Step{Name: "map", Example: "parse_order", ownInput: true,
		Doc: "Replaces each record with the rows that a map step written in Go emits for it. It needs a program that has that step: see [Go](go.md).",
		transform: func(l *loader, s stepValue, rows *layout) {
			site := l.site(extension.Map, s.node, rows)
			rows.leading, rows.trailing, rows.source, rows.broken = nil, nil, nil, site == nil
			if site != nil {
				rows.chain.add(steps.Custom(site, l.layOutCustom(site, s.node, rows)))
			}
		}}
}

func reduceStep() Step {
	return Step{Name: "reduce", Example: "{with: longest_gap, by: [user], order: [ts]}",
		Doc: "Gives the records of each group to a reducer written in Go. Its rows start with the `by` fields, and come by group, then as it emits them. " +
			"It needs a program that has that reducer: see [Go](go.md).",
		Keys: []Key{
			{Name: "with", Required: true, Doc: "The reducer's name."},
			{Name: "by", form: fields(), Doc: "The fields that make a group, written as for `select`. By default all records are one."},
			{Name: "order", form: listOf(aValue()), Doc: "The order of a group's records, written as for `sort`. Ties go to the smaller record, in the fields that the reducer reads."},
		},
		reduce: func(l *loader, s stepValue, r *reduction) reducers.Reducer {
			custom := &reducers.Custom{Site: l.site(extension.Reducer, s.keys["with"], r.in), Order: l.order(s.keys["order"], r.in, "reduce", false)}
			custom.By, custom.Columns = l.groupBy(s.keys["by"], r)
			r.out.broken = custom.Site == nil
			if custom.Site != nil {
				custom.Row = l.layOutCustom(custom.Site, s.node, r.out)
			}
			r.within, r.out.emitted = &custom.Within, r.out.shape()
			return custom
		}}
}

// site returns the use of the step that n names on some rows, or nil after a mistake.
func (l *loader) site(kind extension.Kind, n *yaml.Node, rows *layout) *extension.Site {
	name, ok := l.scalar(n)
	e, known := l.extensions.use(kind, name), l.extensions.offered.Names(kind)
	switch {
	case !ok:
	case e != nil:
		return &extension.Site{Extension: e, Input: expr.List(l.takenBy(e, n, rows)), Times: rows.options.TimeReader()}
	case known == nil:
		l.fail(n, "this program has no Go %s named %q; build one that passes it to riffle.Main, and use that", kind, name)
	default:
		l.failUnknown(n, "Go "+string(kind), name, "", known)
	}
	return nil
}

// takenBy returns what a step reads of each record.
func (l *loader) takenBy(e *extension.Extension, at *yaml.Node, rows *layout) (values []expr.Eval) {
	if e.Takes == nil {
		shape := rows.shape()
		return []expr.Eval{func(env *expr.Env) record.Value {
			whole, _ := record.Decode(record.Borrow(shape.AppendObject(nil, env.Slots)))
			return whole
		}}
	}
	for _, field := range e.Takes {
		value, err := rows.resolve(request{path: []string{field.Name}, needed: !field.Optional})
		if err != nil {
			value = nothing
			if !field.Optional {
				l.fail(at, "%s reads a field that it cannot have: %v", e.Name, err)
			}
		}
		values = append(values, value)
	}
	return values
}

// layOutCustom adds the fields of a step's rows, and returns the slots that receive them.
func (l *loader) layOutCustom(site *extension.Site, at *yaml.Node, rows *layout) (slots []record.Slot) {
	if site.Gives == nil {
		object := rows.chain.slot()
		rows.leading, rows.trailing, rows.source = rows.trailing, nil, madeSource(object)
		return []record.Slot{object}
	}
	for _, name := range site.Gives {
		l.checkNotLabel(name, at, rows)
		slots = append(slots, rows.chain.slot())
		rows.put(name, slots[len(slots)-1])
	}
	return slots
}

// madeSource is the slot of a row that a user's step has made, and that may have any field.
type madeSource record.Slot

func (s madeSource) read(_ request, readings [][]string) (values []expr.Eval, _ error) {
	for _, path := range readings {
		values = append(values, readSlot(s.whole(), path))
	}
	return values, nil
}

func (s madeSource) whole() record.Slot { return record.Slot(s) }
