package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func shuffleStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "shuffle", Example: "{seed: 7}", MayBeEmpty: true, OwnInput: true,
			Doc:  "Emits all records, duplicates too, in a uniformly random order that the seed and the input fix.",
			Keys: []plan.Param{{Name: "seed", Default: "0", Type: plan.Integer, Doc: "A whole number."}}},
		KeepsRecords: true,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			return plan.Args{"seed": s.Args["seed"], "records": carry(r)}
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			return &ops.Counted{Prefix: b.Prefix, Records: b.Codec("records"), Shuffle: true, Seed: uint64(b.Args["seed"].Number)}
		},
	}
}
