package model

import (
	"cmp"
	"slices"
	"time"
)

// inTurn returns rows in the order in which a step that remembers takes them.
func inTurn(rows []row, by timing) []row {
	rows = slices.Clone(rows)
	switch by {
	case timed:
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(compareTimes(a, b), compareOrigins(a, b)) })
	case untimed:
		slices.SortStableFunc(rows, compareOrigins)
	}
	for i := range rows {
		rows[i].turn = i
		if by != timed {
			rows[i].origin = origin{time: intOf(0), path: []int{i}}
		}
	}
	return rows
}

func compareTurns(a, b row) int { return cmp.Compare(a.turn, b.turn) }

// compareAsTheyCome is the order of such a step's rows, within one output.
func (t timing) compareAsTheyCome(a, b row) int {
	if t != timed {
		return compareTurns(a, b)
	}
	return cmp.Or(compareTimes(a, b), a.window.compare(b.window), compare(a.key, b.key), compareTurns(a, b))
}

// between returns what `within` and `forget` measure.
func (t timing) between(earlier, later row) time.Duration {
	if t == timed {
		return later.time.at.Sub(earlier.time.at)
	}
	return later.stored.Sub(earlier.stored)
}

// punctual returns a step's apply for which a record behind the watermark is late.
func (t timing) punctual(apply func(row) ([]row, error)) func(row) ([]row, error) {
	return func(r row) ([]row, error) {
		if t == timed && r.time.at.Before(r.watermark) {
			return nil, errLate
		}
		return apply(r)
	}
}

// span draws a length of time, or 0 if the rows have none to measure.
// The times at which records were stored are out of order once some have waited for a marker.
func (f *flow) span() time.Duration {
	if f.timing == timeLost || f.timing == untimed && (!f.live || f.lag == forever) {
		return 0
	}
	f.byArrival = f.byArrival || f.timing == untimed
	return pick(f.t, "length", 30*time.Second, 10*time.Second, time.Minute, 20*time.Second, 11500*time.Millisecond)
}

// keepRecords notes a step whose rows are whole records, which `first` and `last` take in their turns.
func (f *flow) keepRecords() {
	f.withOrigins, f.timed, f.onlyOrdered = 1, f.timing == timed, false
}

func (f *flow) dedupe() step {
	by, timing, within := f.key(1), f.timing, time.Duration(0)
	keys := []string{"by: " + by.yaml()}
	if !oneIn(f.t, 3, "for good") {
		within = f.span()
	}
	if within > 0 {
		keys = append(keys, "within: "+length(within))
	}
	f.keepRecords()
	keep := func(group []row) (kept []row) {
		hasNull := slices.ContainsFunc(by.of(group[0]), func(part field) bool { return part.kind == null })
		for _, r := range group {
			repeats := slices.ContainsFunc(kept, func(earlier row) bool { return within == 0 || timing.between(earlier, r) < within })
			if hasNull || !repeats {
				kept = append(kept, r)
			}
		}
		return kept
	}
	return step{yaml: "dedupe: " + flowMap(keys), by: by, apply: timing.punctual(fit(by.expressions()...)), keepsOrigins: true, keepsTimes: true,
		reduce: func(rows []row) []row {
			return slices.SortedFunc(slices.Values(eachGroup(inTurn(rows, timing), by, keep)), timing.compareAsTheyCome)
		}}
}
