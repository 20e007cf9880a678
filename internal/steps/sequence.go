package steps

import (
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
	"github.com/riffle/riffle/internal/windows"
)

// sequence builds what resolve.Reduction.Sequence and Keep have returned.
func (b *Builder) sequence() ops.Sequence {
	s := ops.Sequence{Pace: windows.Pace(b.Args[plan.Paced].Number), Prefix: b.Prefix, Timed: b.Args["timed"].Flag, Order: b.Terms("order"),
		FromLane: b.Args[plan.FromLane].Flag, Carried: b.Vectors(plan.Carried), To: b.Args[plan.Carried].Slots,
		TimeTo: b.Slot("time"), OriginTo: b.Slot("origin"), Checks: b.Args["by"].Numbers, Measures: b.Args["measures"].Flag}
	if time := b.Vectors("time"); time != nil {
		s.Time = time[0]
	}
	if b.Args.Has("origin") {
		s.Origin = b.Eval("origin")
	}
	if shape := b.Args[plan.Carried].Shape; shape != nil {
		s.Carried = []expr.Vector{{Eval: expr.ObjectOf(shape)}}
	}
	return s
}

// lengthOf returns the length of time that a step has as one of its keys, or ops.Forever if it has none.
func lengthOf(s *resolve.Step, key string) plan.Arg {
	text, given := s.Args.Text(key)
	if !given {
		return plan.Arg{Number: int64(ops.Forever)}
	}
	length, err := windows.ParseDuration(text)
	if err == nil && length <= 0 {
		err = fmt.Errorf("%s must be longer than zero", key)
	}
	s.Check(s.Args[key].At, err)
	return plan.Arg{Number: int64(length)}
}

// firstOf returns the first of some keys that a step has, or "".
func firstOf(args plan.Args, keys ...string) string {
	if i := slices.IndexFunc(keys, args.Has); i >= 0 {
		return keys[i]
	}
	return ""
}

// Length returns an argument that is a length of time.
func (b *Builder) Length(name string) record.Instant { return record.Instant(b.Args[name].Number) }

func alwaysRemembers(plan.Args) bool { return true }
