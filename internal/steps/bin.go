package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func binStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "bin", Value: &plan.Param{Type: plan.Named, Example: "{errors: status >= 500}"},
			Example: "{errors: status >= 500, slow: latency > 1000}", Doc: "Sends a record to every output whose condition holds."},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			bins := s.Args[plan.Bare]
			for i, bin := range bins.Exprs {
				if len(bin.Name) > ops.MaxOutputNameBytes || i == ops.MaxOutputs {
					s.Fail(bin.NameAt, "a job can have 10,000 outputs, with names of up to %d bytes", ops.MaxOutputNameBytes)
				}
			}
			route(s, rows, namesOf(bins), plan.Args{"bins": rows.Values(bins)})
		},
		Drops: true,
		BuildMap: func(b *Builder) ops.Step {
			return buildRoute(b, ops.Bin(b.Slot("to"), namesOf(b.Args["bins"]), b.Evals("bins")))
		},
	}
}

func namesOf(a plan.Arg) (names []string) {
	for _, e := range a.Exprs {
		names = append(names, e.Name)
	}
	return names
}
