package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func filterStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "filter", Value: &plan.Param{Type: plan.Expression}, Example: "status < 400", OwnInput: true,
			Doc: "Keeps the records for which the condition holds."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			rows.Add(s.Kind, plan.Args{"if": plan.Values(rows.One(s.Args[plan.Bare]))})
		},
		InPlace:  always,
		Drops:    true,
		BuildMap: func(b *Builder) ops.Step { return ops.Filter(b.Eval("if")) },
	}
}
