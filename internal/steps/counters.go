package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func countersStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "counters", Value: &plan.Param{Type: plan.Named, Example: "{errors: status >= 500}"},
			Example: "{errors: status >= 500, state: state}", OwnInput: true,
			Doc: "Counts with no shuffle, and passes the records on. A condition counts its trues, and any other value counts by value: " +
				"the 1,000 smallest are kept, and the rest are `(other)`. The counts appear in the summary. " +
				"After a `window` that overlaps, a record counts once for each of its windows."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			for _, counter := range s.Args[plan.Bare].Exprs {
				rows.AddCounting(s.Kind, plan.Args{"counter": {Number: int64(s.Counter(counter.Name))}, "value": plan.Values(rows.Value(counter))})
			}
		},
		InPlace:  always,
		BuildMap: func(b *Builder) ops.Step { return ops.Count(int(b.Args["counter"].Number), b.Eval("value")) },
	}
}
