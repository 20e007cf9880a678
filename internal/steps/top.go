package steps

import (
	"cmp"
	"math"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func topStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "top", Example: "{n: 3, order: hits desc}", OwnInput: true,
			Doc: "Emits the first n records of each group. Remaining ties go to the smaller record, field by field. Nulls come last.",
			Keys: []plan.Param{
				{Name: "n", Required: true, Type: plan.Count, Most: math.MaxInt32, Doc: "How many records to keep."},
				{Name: "order", Required: true, Type: plan.Ranking, Doc: "What to order by, such as `hits desc`. The first term must say `asc` or `desc`."},
				{Name: "by", Type: plan.Fields, Doc: "The fields that make a group. By default all records are one."},
				{Name: "ties", Default: "false", Type: plan.Bool, Doc: "Keeps all that tie with the last."},
				{Name: "unique", Default: "false", Type: plan.Bool, Doc: "Keeps one record for each value of `order`."},
				{Name: "rank", Doc: "The name of a last field with the rank, from 1. Ranks are equal for ties only under `ties`."},
			}},
		KeepsRecords: true,
		Sessions:     resolve.WholeSessions,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			args := plan.Args{"n": s.Args["n"], "ties": s.Args["ties"], "unique": s.Args["unique"]}
			args["order"] = r.In.Order(s.Args["order"], s.Kind)
			if order, given := s.Args["order"]; given && len(order.Exprs) == 0 {
				s.Fail(order.At, "top needs something to order by, such as `hits desc`")
			}
			args["records"] = carry(r)
			args["by"] = r.In.Group(s.Args["by"], s.Kind)
			name, ranked := s.Args.Text("rank")
			if ranked {
				r.Out.CheckNotLabel(name, s.Args["rank"].At)
				args["rank"] = plan.Writes(r.Out.PutNew(name))
			}
			if s.Updates() {
				args["identity"] = identifyTop(r, args["by"], cmp.Or(name, "rank"))
			} else {
				r.Out.IdentifyBy(append(namesOf(args["by"]), name), !s.Args["ties"].Flag)
			}
			return args
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			return &ops.Top{Prefix: b.Prefix, By: b.Vectors("by"), Order: b.Terms("order"), N: int(b.Args["n"].Number),
				Ties: b.Args["ties"].Flag, Unique: b.Args["unique"].Flag, Records: b.Codec("records"), Rank: b.Slot("rank"), Checks: b.Args["by"].Numbers,
				Identity: b.Args["identity"].Slots}
		},
	}
}

// identifyTop returns slots for the values of a row's group and for its position, which is its rank unless it ties.
func identifyTop(r *resolve.Reduction, by plan.Arg, rank string) (identity plan.Arg) {
	names := append(namesOf(by), rank)
	for range names {
		identity.Slots = append(identity.Slots, r.Out.NewSlot())
	}
	r.Out.Identify(names, identity.Slots)
	return identity
}
