package steps

import (
	"maps"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
	"github.com/riffle/riffle/internal/windows"
)

const alwaysWithin = "always"

// goesByTime reports whether a join, as it is written, is a step that remembers.
func goesByTime(args plan.Args) bool { return args.Has("within") || args["as_of"].Flag }

// rangeOf returns the bounds of the right's time less the left's.
func rangeOf(s *resolve.Step) (from, to record.Instant) {
	within := s.Args["within"]
	var ends []record.Instant
	for _, text := range within.Texts {
		if text == alwaysWithin && len(within.Texts) == 1 {
			break
		}
		end, err := windows.ParseDuration(text)
		if !s.Check(within.At, err) {
			return 0, 0
		}
		ends = append(ends, record.Instant(end))
	}
	switch {
	case within.Broken || !s.Args.Has("within") || len(within.Texts) == 1 && ends == nil:
		return -ops.Forever, ops.Forever
	case len(ends) == 1 && ends[0] >= 0:
		return -ends[0], ends[0]
	case len(ends) != 2 || ends[0] > ends[1]:
		s.Fail(within.At, "within is a length such as 3m, a range from the lower end to the higher such as [0s, 30m], or `always`")
		return 0, 0
	case s.Args["as_of"].Flag && (ends[0] > 0 || ends[1] < 0):
		s.Fail(within.At, "with as_of, within bounds how old the right record may be, as in 1h or [-1h, 0s]")
	}
	return ends[0], ends[1]
}

// resolveTimes adds to a join's arguments those that pair records by their times.
func resolveTimes(s *resolve.Step, r *resolve.Reduction, joinType ops.JoinType, args plan.Args) {
	from, to := rangeOf(s)
	asOf, measures := s.Args["as_of"].Flag, ""
	switch {
	case to != ops.Forever:
		measures = "within"
	case asOf:
		measures = "as_of"
		r.Unbounded(s, "keeps each key's latest right record for good; `within` would bound that")
	default:
		r.Unbounded(s, "keeps every record for good; a length under `within` would bound that")
	}
	maps.Copy(args, r.Sequence(s, resolve.Sequencing{Measures: measures, Pairs: true}))

	// A record is emitted in its own place once it can match no more. Where only the end shows that, it comes last, unless its time must hold.
	var lag record.Instant
	if !asOf && (joinType.KeepsUnmatched(ops.Left) || joinType == ops.SemiJoin && to != ops.Forever) {
		lag = max(to, 0)
	}
	if joinType.KeepsUnmatched(ops.Right) {
		lag = max(lag, -from)
	}
	if lag == ops.Forever && !r.TimeMatters && !r.In.Windowed() {
		lag = 0
	}
	args["from"], args["until"], args["lag"] = plan.Arg{Number: int64(from)}, plan.Arg{Number: int64(to)}, plan.Arg{Number: int64(lag)}
	args["as of"] = plan.Arg{Flag: asOf}
}

func buildTimedJoin(b *Builder, join *ops.Join) ops.Reducer {
	timed := &ops.TimedJoin{Sequence: b.sequence(), Join: *join, From: b.Length("from"), To: b.Length("until"), AsOf: b.Args["as of"].Flag}
	timed.Lag = b.Length("lag")
	if b.Args.Has(plan.HashFields) {
		timed.Columns = new(buildJoinColumns(b))
	}
	return timed
}
