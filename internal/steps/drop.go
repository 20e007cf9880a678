package steps

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func dropStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "drop", Value: &plan.Param{Type: plan.Expressions}, Example: "[email, user.token]", OwnInput: true,
			Doc: "Removes these fields, and keeps the others in their order."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			if fields := s.Args[plan.Bare]; !fields.Broken {
				rows.Drop(s, fields.Exprs)
			}
		},
		InPlace: always,
		BuildMap: func(b *Builder) ops.Step {
			var paths [][]string
			for _, path := range b.Args["paths"].Groups {
				paths = append(paths, path["names"].Texts)
			}
			return ops.Set(b.Slot("to"), expr.Without(b.Eval("value"), paths))
		},
	}
}
