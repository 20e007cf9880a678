package steps

import (
	"github.com/riffle/riffle/internal/expr"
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
				element := rows.PutNew(field.Name)
				rows.Declare(element, expr.DeclarationOf(list))
				rows.Add(s.Kind, plan.Args{"list": plan.Values(list), "to": plan.Writes(element)})
			}
		},
		BuildMap: func(b *Builder) ops.Step { return ops.Explode(b.Slot("to"), b.Eval("list")) },
	}
}
