package steps

import (
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func selectStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "select", Value: &plan.Param{Type: plan.Fields}, Example: "[url, {kb: bytes / 1024}]", OwnInput: true,
			Doc: "Keeps these fields, in this order. It keeps `partition` or `bin` too, and drops the window's fields unless it names them."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			fields := rows.Fields(s.Args[plan.Bare])
			rows.Clear()
			rows.HideWindow()
			for _, field := range fields.Exprs {
				rows.Put(field.Name, rows.Compute(field.Tree))
			}
		},
	}
}
