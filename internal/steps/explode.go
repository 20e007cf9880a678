package steps

import (
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func explodeStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "explode", Value: &plan.Param{Type: plan.Named, Example: "{tag: tags}"}, Example: "{word: words(line)}", OwnInput: true,
			Doc: "Makes one record for each element of the list, with the element in the named field; none for null."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			for _, field := range s.Args[plan.Bare].Exprs {
				rows.CheckNotLabel(field.Name, field.NameAt)
				list := rows.Value(field)
				slot := rows.PutNew(field.Name)
				rows.Ungrouped()
				rows.Declare(slot, expr.DeclarationOf(list))
				rows.Add(s.Kind, plan.Args{"list": plan.Values(list), "to": plan.Writes(slot)})
			}
		},
		Drops:    true,
		BuildMap: buildExplode,
	}
}

func buildExplode(b *Builder) ops.Step {
	slot, list := b.Slot("to"), b.Eval("list")
	switch {
	case slices.Contains(b.ReducedFormats, format.XML):
		return ops.ExplodeXML(slot, list)
	case slices.Contains(b.ReducedFormats, ""):
		return ops.ExplodeUndeclared(slot, list)
	}
	return ops.Explode(slot, list)
}
