package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func sortStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: plan.KindSort, Value: &plan.Param{Type: plan.Order}, Example: "[bytes desc, ts]", OwnInput: true,
			Doc: "Emits all records in one total order, `asc` by default. Ties go to the smaller record, field by field. Nulls come last."},
		KeepsRecords: true,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			order := r.In.Order(s.Args[plan.Bare], s.Kind)
			return plan.Args{"order": order, "records": carry(r), "whole keys": {Flag: r.OrderMatters || s.Updates()}}
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			return &ops.Sort{Prefix: b.Prefix, Order: b.Terms("order"), Records: b.Codec("records"), WholeKeys: b.Args["whole keys"].Flag,
				ShortLeads: b.Args[plan.ShortLeads].Flag}
		},
	}
}
