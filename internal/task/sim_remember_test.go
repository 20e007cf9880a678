package task_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// unbounded is a length in milliseconds that no two records are apart by.
const unbounded = math.MaxInt64

// byTime orders records by time and then by the input.
func byTime(events []*event) []*event {
	return slices.SortedStableFunc(slices.Values(events), func(a, b *event) int { return cmp.Compare(a.ms, b.ms) })
}

// byTimeAndKey orders the rows of a step that has taken them in turn.
func byTimeAndKey(events []*event, key func(*event) string) []*event {
	return slices.SortedStableFunc(slices.Values(events), func(a, b *event) int { return cmp.Or(cmp.Compare(a.ms, b.ms), cmp.Compare(key(a), key(b))) })
}

func keyK(e *event) string { return e.k }

func keyV(e *event) string { return strconv.Itoa(e.v) }

func keyKV(e *event) string { return e.k + keyV(e) }

func deduped(events []*event, key func(*event) string, within int64) (kept []*event) {
	for _, e := range events {
		if !slices.ContainsFunc(kept, func(earlier *event) bool { return key(earlier) == key(e) && e.ms-earlier.ms < within }) {
			kept = append(kept, e)
		}
	}
	return kept
}

// totalled gives each record the sum of its key's last so many values of less than so long ago.
func totalled(events []*event, key func(*event) string, within int64, rows int) (out []*event) {
	for i, e := range events {
		counted, r := where(events[:i+1], func(earlier *event) bool { return key(earlier) == key(e) && e.ms-earlier.ms < within }), *e
		r.total = 0
		for _, c := range counted[max(len(counted)-rows, 0):] {
			r.total += c.v + c.total
		}
		out = append(out, &r)
	}
	return out
}

const idAndTotal = "\n- select: [id, total]"

func totalRow(e *event) string { return fmt.Sprintf(`{"id":%d,"total":%d}`, e.id, e.total) }

func idRow(e *event) string { return fmt.Sprintf(`{"id":%d}`, e.id) }

func dedupeAndRunningRecipes() []recipe {
	const all = math.MaxInt
	return []recipe{
		{name: "dedupe", steps: "- dedupe: {by: k, within: 2s}\n- select: [id]", rows: func(events []*event) []string {
			return each(byTimeAndKey(deduped(byTime(events), keyK, 2000), keyK), idRow)
		}},
		{name: "dedupe for good, into windows", steps: "- dedupe: {by: [k, v]}\n- window: 4s" + countAndSum, rows: func(events []*event) []string {
			return each(grouped(deduped(byTime(events), keyKV, unbounded), hopping(4000, 4000)), group.row)
		}},
		{name: "dedupe with no time", untimed: true, steps: "- dedupe: {by: [k, v]}\n- select: [id]", rows: func(events []*event) []string {
			return each(deduped(events, keyKV, unbounded), idRow)
		}},
		{name: "running", steps: "- running: {by: k, values: {total: sum(v)}}" + idAndTotal, rows: func(events []*event) []string {
			return each(byTimeAndKey(totalled(byTime(events), keyK, unbounded, all), keyK), totalRow)
		}},
		{name: "running within and over rows", steps: "- running: {by: k, within: 6s, rows: 3, values: {total: list_sum(list(v))}}" + idAndTotal,
			rows: func(events []*event) []string {
				return each(byTimeAndKey(totalled(byTime(events), keyK, 6000, 3), keyK), totalRow)
			}},
		{name: "running over whole windows", steps: "- window: 4s\n- running: {by: k, whole: true, values: {total: sum(v)}}" + idAndTotal,
			rows: func(events []*event) []string {
				return each(byTimeAndKey(byTime(events), keyK), func(e *event) string {
					peers := where(events, func(other *event) bool { return other.k == e.k && other.ms/4000 == e.ms/4000 })
					return totalRow(&event{id: e.id, total: grouped(peers, noWindow)[0].total})
				})
			}},
		{name: "running with no time", untimed: true, steps: "- running: {by: k, rows: 2, values: {total: v + (previous(v) ?? 0)}}" + idAndTotal,
			rows: func(events []*event) []string { return each(totalled(events, keyK, unbounded, 2), totalRow) }},
		{name: "dedupe, then running by another key", steps: "- dedupe: {by: v, within: 1s}\n- running: {by: k, within: 5s, values: {total: sum(v)}}" + idAndTotal,
			rows: func(events []*event) []string {
				return each(byTimeAndKey(totalled(deduped(byTime(events), keyV, 1000), keyK, 5000, all), keyK), totalRow)
			}},
		{name: "running by two keys, with no time", untimed: true,
			steps: "- running: {by: v, values: {total: sum(v)}}\n- running: {by: k, values: {total: sum(v + total)}}" + idAndTotal,
			rows: func(events []*event) []string {
				return each(totalled(totalled(events, keyV, unbounded, all), keyK, unbounded, all), totalRow)
			}},
		{name: "running from window to window", steps: "- window: 4s" + countAndSum + "\n- window: none\n- running: {by: k, values: {total: sum(total)}}",
			rows: func(events []*event) []string {
				totals := map[string]int{}
				return each(grouped(events, hopping(4000, 4000)), func(g group) string {
					totals[g.k] += g.total
					g.total = totals[g.k]
					return g.row()
				})
			}},
	}
}

// emptyWindows returns the tumbling windows of 2 s that `empty: 4s` adds to some groups, with no end.
func emptyWindows(groups []group) (empty []group) {
	for _, g := range groups {
		for end := g.end + 2000; end <= g.end+4000; end += 2000 {
			next := group{span: span{end - 2000, end}, k: g.k}
			if !slices.ContainsFunc(slices.Concat(groups, empty), func(other group) bool { return inOrder(other, next) == 0 }) {
				empty = append(empty, next)
			}
		}
	}
	return empty
}

// withEmptyWindows returns the rows up to the last window with a record, and those that follow.
func withEmptyWindows(events []*event) (rows, trailing []string) {
	groups := grouped(events, hopping(2000, 2000))
	for _, g := range slices.SortedFunc(slices.Values(slices.Concat(groups, emptyWindows(groups))), inOrder) {
		if g.end <= groups[len(groups)-1].end {
			rows = append(rows, g.row())
		} else {
			trailing = append(trailing, g.row())
		}
	}
	return rows, trailing
}

func windowAndTimeRecipes() []recipe {
	const sumOfTotals = "\n- aggregate: {by: [k], values: {n: count(), total: sum(total)}}"
	return []recipe{
		{name: "empty windows", steps: "- window: {size: 2s, empty: 4s}\n- aggregate: {by: [k], values: {n: count(), total: sum(v) ?? 0}}",
			rows: func(events []*event) []string {
				rows, _ := withEmptyWindows(events)
				return rows
			},
			trailing: func(events []*event) []string {
				_, trailing := withEmptyWindows(events)
				return trailing
			}},
		{name: "top of each session", steps: "- window: {gap: 3s}\n- top: {n: 2, by: k, order: [v desc, id]}\n- select: [window_start, window_end, id]",
			rows: func(events []*event) (rows []string) {
				for _, g := range sessions(events, 3000) {
					members := where(events, func(e *event) bool { return e.k == g.k && g.start <= e.ms && e.ms < g.end })
					slices.SortFunc(members, func(a, b *event) int { return cmp.Or(b.v-a.v, a.id-b.id) })
					rows = append(rows, each(members[:min(len(members), 2)], func(e *event) string { return fmt.Sprintf(`{%s,"id":%d}`, g.span, e.id) })...)
				}
				return rows
			}},
		{name: "sessions of what dedupe keeps", steps: "- dedupe: {by: v, within: 1s}\n- window: {gap: 3s}" + countIDsAndSum, rows: func(events []*event) []string {
			return each(sessions(deduped(byTime(events), keyV, 1000), 3000), group.row)
		}},
		{name: "a time for records with none", untimed: true, steps: "- time: ts\n- window: {size: 4s, offset: 1s}" + countAndSum, rows: func(events []*event) []string {
			return each(grouped(events, func(ms int64) []span { return []span{{ms - (ms-1000)%4000, ms - (ms-1000)%4000 + 4000}} }), group.row)
		}},
		{name: "windows by their starts", steps: "- window: {size: 6s, every: 3s}" + countAndSum + "\n- time: window_start\n- window: 4s" + sumOfTotals,
			rows: func(events []*event) []string {
				starts := each(grouped(events, hopping(6000, 3000)), func(g group) *event { return &event{ms: g.start, k: g.k, v: g.total} })
				return each(grouped(starts, hopping(4000, 4000)), group.row)
			}},
		{name: "sessions by their starts", steps: "- window: {gap: 2s}" + countAndSum + "\n- time: window_start\n- window: 4s" + sumOfTotals,
			rows: func(events []*event) []string {
				starts := each(sessions(events, 2000), func(g group) *event { return &event{ms: g.start, k: g.k, v: g.total} })
				return each(grouped(starts, hopping(4000, 4000)), group.row)
			}},
		{name: "sessions that are moved ahead", steps: "- window: {gap: 2s}" + countAndSum + "\n- time: window_end + total\n- window: 4s" + sumOfTotals,
			rows: func(events []*event) []string {
				ends := each(sessions(events, 2000), func(g group) *event { return &event{ms: g.end + 1000*int64(g.total), k: g.k, v: g.total} })
				return each(grouped(ends, hopping(4000, 4000)), group.row)
			}},
	}
}

// lookupRecipes give other rows if a task reads a record with a view of the bucket that is older than that.
func lookupRecipes() []recipe {
	const lookup = "- lookup: {kv: things, value: id}\n- select: [id, {total: 'found ?? -1'}]"
	row := func(e *event) string {
		if !e.isInBucket() {
			return totalRow(&event{id: e.id, total: -1})
		}
		return totalRow(&event{id: e.id, total: e.v})
	}
	return []recipe{
		{name: "lookup in a bucket, with no time", untimed: true, steps: lookup + "\n- dedupe: id", rows: func(events []*event) []string { return each(events, row) }},
		{name: "lookup in a bucket after dedupe", steps: "- dedupe: {by: k, within: 2s}\n" + lookup, rows: func(events []*event) []string {
			return each(byTimeAndKey(deduped(byTime(events), keyK, 2000), keyK), row)
		}},
	}
}

// rememberingRecipes are those whose state outlasts windows, or that go by the order of records.
func rememberingRecipes() []recipe {
	all := slices.Concat(dedupeAndRunningRecipes(), timedJoinRecipes(), windowAndTimeRecipes(), lookupRecipes())
	for i := range all {
		all[i].remembers = true
	}
	return all
}
