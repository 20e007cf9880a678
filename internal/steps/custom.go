package steps

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/hint"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
)

func mapStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "map", Value: &plan.Param{Type: plan.Text}, Example: "parse_order", OwnInput: true,
			Doc: "Replaces each record with the rows that a map step written in Go emits for it. It needs a program that has that step: see [Go](go.md)."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			args := plan.Args{}
			e := callSite(s, extension.Map, plan.Bare, rows, args)
			rows.Clear()
			rows.Ungrouped()
			rows.Broken = e == nil
			if e != nil {
				args["to"] = layOutCustom(s, e, rows)
				rows.Add(s.Kind, args)
			}
		},
		Drops:    true,
		BuildMap: func(b *Builder) ops.Step { return ops.CustomMap(buildSite(b), b.Args["to"].Slots) },
	}
}

func reduceStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "reduce", Example: "{with: longest_gap, by: [user], order: [ts]}", OwnInput: true,
			Doc: "Gives the records of each group to a reducer written in Go. Its rows start with the `by` fields, and come by group, then as it emits them. " +
				"It needs a program that has that reducer: see [Go](go.md).",
			Keys: []plan.Param{
				{Name: "with", Required: true, Doc: "The reducer's name."},
				{Name: "by", Type: plan.Fields, Doc: "The fields that make a group, written as for `select`. By default all records are one."},
				{Name: "order", Type: plan.Order, Doc: "The order of a group's records, written as for `sort`. Ties go to the smaller record, in the fields that the reducer reads."},
			}},
		Sessions: resolve.WholeSessions,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			args := plan.Args{}
			e := callSite(s, extension.Reducer, "with", r.In, args)
			args["order"] = r.In.Order(s.Args["order"], s.Kind)
			args["by"] = groupBy(s, s.Args["by"], r)
			r.Out.Broken = e == nil
			if e != nil {
				args["to"] = layOutCustom(s, e, r.Out)
			}
			r.Emitted()
			return args
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			site, arity := buildSite(b), len(b.Args["takes"].Exprs)
			if b.Args["takes"].Shape != nil {
				arity = 1
			}
			return &ops.CustomReduce{Prefix: b.Prefix, By: b.Vectors("by"), Order: b.Terms("order"), Site: site, Takes: site.Checked, Arity: arity,
				Checks: b.Args["by"].Numbers, Columns: b.Args["by"].Slots, Row: b.Args["to"].Slots}
		},
	}
}

// callSite puts in args the Go step that an argument names, and what it takes of the rows. It returns nil after a mistake.
func callSite(s *resolve.Step, kind extension.Kind, argument string, rows *resolve.Rows, args plan.Args) *extension.Extension {
	name, ok := s.Args.Text(argument)
	e, known, at := s.Extension(kind, name), s.Extensions(kind), s.Args[argument].At
	switch {
	case !ok:
	case e != nil:
		args["with"], args["takes"] = plan.Arg{Text: name}, takenBy(s, e, at, rows)
		return e
	case known == nil:
		s.Fail(at, "this program has no Go %s named %q; build one that passes it to riffle.Main, and use that", kind, name)
	default:
		s.Fail(at, "unknown Go %s %q%s", kind, name, hint.OrChoices(name, known))
	}
	return nil
}

// takenBy returns what a Go step reads of each record: some fields, or all of it.
func takenBy(s *resolve.Step, e *extension.Extension, at plan.Pos, rows *resolve.Rows) plan.Arg {
	if e.Takes == nil {
		return plan.Reads(rows.Shape())
	}
	var values []*expr.Node
	for _, field := range e.Takes {
		value, err := rows.Field(resolve.Request{Path: []string{field.Name}, Needed: !field.Optional})
		if err != nil && !field.Optional {
			s.Fail(at, "%s reads a field that it cannot have: %v", e.Name, err)
		}
		values = append(values, cmp.Or(value, resolve.Null()))
	}
	return plan.Values(values...)
}

func buildSite(b *Builder) *extension.Site {
	values := b.Evals("takes")
	if shape := b.Args["takes"].Shape; shape != nil {
		values = []expr.Eval{func(env *expr.Env) record.Value {
			whole, _ := record.Decode(record.Borrow(shape.AppendObject(nil, env.Slots)))
			return whole
		}}
	}
	return &extension.Site{Extension: b.Extensions.Find(b.Args["with"].Text), Input: expr.List(values), Times: b.Options.TimeReader()}
}

// layOutCustom adds the fields of a Go step's rows, and returns the slots that receive them.
func layOutCustom(s *resolve.Step, e *extension.Extension, rows *resolve.Rows) (to plan.Arg) {
	if e.Gives == nil {
		object := rows.NewSlot()
		rows.Leading, rows.Trailing, rows.Open = rows.Trailing, nil, resolve.Object(object)
		return plan.Writes(object)
	}
	for _, name := range e.Gives {
		rows.CheckNotLabel(name, s.At)
		to.Slots = append(to.Slots, rows.PutNew(name))
	}
	return to
}
