package steps

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/resolve"
)

func dedupeStep() Kind {
	return Kind{
		Signature: plan.Signature{Name: "dedupe", Value: &plan.Param{Type: plan.Fields}, Example: "{by: id, within: 24h}", OwnInput: true,
			Doc: "Drops the records that repeat a key. The value is that key, or a mapping. It is a [step that remembers](state.md#dedupe), so live rows need no window or marker.",
			Keys: []plan.Param{
				{Name: "by", Required: true, Type: plan.Fields, Doc: "The fields that make the key, written as for `select`. A key with a null in it repeats nothing."},
				{Name: "within", Doc: "Keeps a record unless one of its key was kept less than this before it. By default the first is kept for good."},
			}},
		KeepsRecords: true,
		Sessions:     resolve.WholeSessions,
		Remembers:    alwaysRemembers,
		ResolveReduce: func(s *resolve.Step, r *resolve.Reduction) plan.Args {
			key := firstOf(s.Args, "by", plan.Bare)
			by := r.In.Group(s.Args[key], s.Kind)
			if given, has := s.Args[key]; has && !given.Broken && len(by.Exprs) == 0 {
				s.Fail(given.At, "dedupe needs a key, such as `by: id`")
			}
			r.RefuseLoneRecords(s, by)
			if !s.Args.Has("within") {
				r.Unbounded(s, "keeps every key for good; `within` would bound that")
			}
			carried := r.Keep()
			args := r.Sequence(s, resolve.Sequencing{Measures: firstOf(s.Args, "within")})
			args["by"], args["within"], args[plan.Carried] = by, lengthOf(s, "within"), carried
			return args
		},
		BuildReduce: func(b *Builder) ops.Reducer {
			return &ops.Dedupe{Sequence: b.sequence(), By: b.Vectors("by"), Within: b.Length("within")}
		},
	}
}
