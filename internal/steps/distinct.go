package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func distinctStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: plan.KindDistinct, Value: &plan.Param{Type: plan.Fields, Words: []string{"all"}}, Example: "[user, url]", OwnInput: true,
			Doc: "Emits each combination of these fields once. `distinct: all` emits each whole record once; the order of its fields and its nulls do not make a record another."},
		KeepsRecords: true,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			if s.Args[plan.Bare].Text == "all" {
				return plan.Args{"records": carry(r), "check": watch(r.In, plan.Check{Kind: plan.Grouping, Place: "distinct: all", Values: [2]string{"x"}})}
			}
			return resolveAggregate(s, s.Args[plan.Bare], plan.Arg{}, r)
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			if b.Args[plan.HashedRecords].Flag {
				return &ops.Distinct{Prefix: b.Prefix, Records: b.Codec("records"), Check: int(b.Args["check"].Number)}
			}
			if b.Args.Has("records") {
				return &ops.Counted{Prefix: b.Prefix, Records: b.Codec("records"), Checks: []int{int(b.Args["check"].Number)}}
			}
			return buildAggregate(b)
		},
	}
}
