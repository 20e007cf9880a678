package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func setStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: plan.KindSet, Value: &plan.Param{Type: plan.Named, Example: "{total: price * count}"},
			Example: "{total: price * count}", OwnInput: true, Doc: "Adds or replaces fields, in order."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			for _, field := range s.Args[plan.Bare].Exprs {
				rows.CheckNotLabel(field.Name, field.NameAt)
				rows.Put(field.Name, rows.Compute(rows.Value(field)))
			}
		},
		InPlace:  always,
		BuildMap: func(b *Builder) ops.Step { return ops.Set(b.Slot("to"), b.Eval("value")) },
	}
}
