package steps

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

// tableStep follows an input with a "key", which may be given with no fields for one whose records bring their own.
func tableStep() Kind {
	return Kind{
		Signature:    plan.Signature{Name: plan.KindTable},
		Implied:      true,
		KeepsRecords: true,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			key := r.In.Group(s.Args["key"], "table")
			args := plan.Args{"deleted": r.In.Values(s.Args["deleted"]), "records": carry(r), "time": r.KeepTime()}
			for range key.Exprs {
				key.Slots = append(key.Slots, r.Out.NewSlot())
			}
			if len(key.Exprs) > 0 {
				r.Out.Identify(namesOf(key), key.Slots)
			}
			args["by"], args["input"], args["follows"] = key, s.Args["input"], s.Args["follows"]
			return args
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			latest := &ops.Latest{Key: b.Vectors("by"), Keys: b.Args["by"].Slots, Checks: b.Args["by"].Numbers, TimeTo: b.Slot("time"), Records: b.Codec("records"),
				Input: byte(b.Args["input"].Number), Follows: b.Args["follows"].Flag}
			for _, time := range b.Vectors("time") {
				latest.Time = time
			}
			for _, deleted := range b.Evals("deleted") {
				latest.Deleted = expr.Condition(deleted)
			}
			return latest
		},
	}
}
