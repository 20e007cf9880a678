package task_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/plan"
)

// recipe is a job's steps with a naive model of them.
type recipe struct {
	name, steps string
	// inputs, if set, are the map steps of the inputs l and r.
	inputs []string
	// rewire, if set, makes a graph of the line of steps. The first is the step 2.
	rewire func(steps []plan.Step)
	// rows returns the results of one batch or epoch, in order.
	rows func([]*event) []string
	// refuses, if set, returns how many rows the steps after a reduce step reject.
	refuses func([]*event) int
	// trailing, if set, returns the rows that follow on live traffic for as far as the watermark comes.
	trailing func([]*event) []string
	// remembers is set if it may keep state until a marker, and needsMarker if some rows come only then.
	remembers, needsMarker bool
	// untimed is set if its input has no `time`.
	untimed bool
}

const countAndSum = "\n- aggregate: {by: [k], values: {n: count(), total: sum(v)}}"

// countIDsAndSum gives the same rows from a state that grows with the records.
const countIDsAndSum = "\n- aggregate: {by: [k], values: {n: count_distinct(id), total: sum(v)}}"

func recipes() []recipe {
	tumbling := func(events []*event) []group { return grouped(events, hopping(4000, 4000)) }
	return []recipe{
		{name: "map only", steps: "- filter: v != 3\n- select: [id, k]", rows: func(events []*event) []string {
			return each(where(events, func(e *event) bool { return e.v != 3 }), func(e *event) string { return fmt.Sprintf(`{"id":%d,"k":%q}`, e.id, e.k) })
		}},
		{name: "map to outputs", steps: "- partition: {by: k}\n- select: [id]", rows: func(events []*event) []string {
			return each(events, func(e *event) string { return fmt.Sprintf(`{"partition":%q,"id":%d}`, e.k, e.id) })
		}},
		{name: "explode", steps: "- explode: {i: '[1, 2, 3]'}\n- explode: {j: '[1, 2]'}\n- select: [id, i, j]", rows: func(events []*event) (rows []string) {
			for _, e := range events {
				for n := range 6 {
					rows = append(rows, fmt.Sprintf(`{"id":%d,"i":%d,"j":%d}`, e.id, 1+n/2, 1+n%2))
				}
			}
			return rows
		}},
		{name: "explode into windows", steps: "- explode: {i: '[1, 2, 3]'}\n- window: 4s" + countAndSum, rows: func(events []*event) []string {
			return each(tumbling(slices.Repeat(events, 3)), group.row)
		}},
		{name: "explode rows, of which some fail midway",
			steps: "- window: 4s" + countAndSum + "\n- explode: {i: '[1, 1, 1, k]'}\n- filter: i * 1 > 0\n- select: [window_start, window_end, k, n, total]",
			rows: func(events []*event) (rows []string) {
				for _, g := range where(tumbling(events), func(g group) bool { return g.k != "x" }) {
					rows = append(rows, slices.Repeat([]string{g.row()}, 4)...)
				}
				return rows
			},
			refuses: func(events []*event) int {
				return len(where(tumbling(events), func(g group) bool { return g.k == "x" }))
			}},
		{name: "tumbling", steps: "- window: 4s" + countAndSum, rows: func(events []*event) []string { return each(tumbling(events), group.row) }},
		{name: "hopping", steps: "- window: {size: 5s, every: 2s}" + countIDsAndSum, rows: func(events []*event) []string {
			return each(grouped(events, hopping(5000, 2000)), group.row)
		}},
		{name: "growing", steps: "- window: {size: 6s, grow: 2s}" + countAndSum, rows: func(events []*event) []string {
			return each(grouped(events, func(ms int64) (all []span) {
				for end := ms - ms%6000 + 6000; end > ms; end -= 2000 {
					all = append(all, span{ms - ms%6000, end})
				}
				return all
			}), group.row)
		}},
		{name: "sessions", steps: "- window: {gap: 3s}" + countIDsAndSum, rows: func(events []*event) []string { return each(sessions(events, 3000), group.row) }},
		{name: "outputs by window", steps: "- partition: {by: k}\n- window: 4s\n- aggregate: {values: {n: count()}}", rows: func(events []*event) []string {
			return each(tumbling(events), func(g group) string { return fmt.Sprintf(`{"partition":%q,%s,"n":%d}`, g.k, g.span, g.n) })
		}},
		{name: "top of each window", steps: "- window: 4s" + countAndSum + "\n- top: {n: 2, order: [total desc, k]}", rows: func(events []*event) []string {
			groups, taken := tumbling(events), map[span]int{}
			slices.SortStableFunc(groups, func(a, b group) int { return cmp.Or(a.compare(b.span), b.total-a.total) })
			return each(where(groups, func(g group) bool { taken[g.span]++; return taken[g.span] <= 2 }), group.row)
		}},
		{name: "windows of sessions", steps: "- window: {gap: 2s}" + countAndSum + "\n- window: {size: 6s, every: 3s}" +
			"\n- aggregate: {by: [k], values: {n: count(), total: sum(total)}}", rows: func(events []*event) []string {
			ends := each(sessions(events, 2000), func(g group) *event { return &event{ms: g.end - 1, k: g.k, v: g.total} })
			return each(grouped(ends, hopping(6000, 3000)), group.row)
		}},
		{name: "windows, then none", steps: "- window: 4s" + countAndSum + "\n- window: none\n- aggregate: {by: [k], values: {n: count(), total: sum(total)}}",
			rows: func(events []*event) []string {
				return each(grouped(each(tumbling(events), func(g group) *event { return &event{k: g.k, v: g.total} }), noWindow), group.row)
			}},
		{name: "rows that fail", steps: "- window: 4s" + countAndSum + "\n- filter: k * 1 > 0",
			rows: func(events []*event) []string {
				return each(where(tumbling(events), func(g group) bool { return g.k != "x" }), group.row)
			},
			refuses: func(events []*event) int {
				return len(where(tumbling(events), func(g group) bool { return g.k == "x" }))
			}},
		{name: "distinct", steps: "- window: 4s\n- distinct: [k]", rows: func(events []*event) []string {
			return each(tumbling(events), func(g group) string { return fmt.Sprintf(`{%s,"k":%q}`, g.span, g.k) })
		}},
		{name: "join", inputs: []string{"select: [k, {a: id}]", "select: [k, {b: id}]"},
			steps: "- window: {size: 4s, every: 2s}\n- join: {left: {input: l, key: k}, right: {input: r, key: k}}", rows: func(events []*event) (rows []string) {
				for _, g := range grouped(events, hopping(4000, 2000)) {
					members := where(events, func(e *event) bool { return e.k == g.k && g.start <= e.ms && e.ms < g.end })
					for _, left := range members {
						for _, right := range where(members, func(e *event) bool { return left.input == 0 && e.input == 1 }) {
							rows = append(rows, fmt.Sprintf(`{%s,"k":%q,"a":%d,"r_k":%q,"b":%d}`, g.span, g.k, left.id, g.k, right.id))
						}
					}
				}
				return rows
			}},
		{name: "join by hash", inputs: []string{"select: [k, v]", "select: [k]"},
			steps: "- window: 4s\n- join: {left: {input: l, key: k}, right: {input: r, key: k}}" + countAndSum, rows: func(events []*event) []string {
				return each(tumbling(paired(events, func(l, r *event) bool { return l.ms/4000 == r.ms/4000 })), group.row)
			}},
		{name: "join by hash, with rows that fail", inputs: []string{"select: [k, v]", "select: [k, {w: v}]"},
			steps: "- join: {left: {input: l, key: k}, right: {input: r, key: k}}\n- filter: 'v != 3 or w != 3 or [k] * 1 > 0'" + countAndSum,
			rows: func(events []*event) []string {
				return each(grouped(paired(events, func(l, r *event) bool { return l.v != 3 || r.v != 3 }), noWindow), group.row)
			},
			refuses: func(events []*event) int {
				return len(paired(events, func(l, r *event) bool { return l.v == 3 && r.v == 3 }))
			}},
		{name: "distinct values in two stages", steps: countIDsAndSum, rows: func(events []*event) []string { return each(grouped(events, noWindow), group.row) }},
		{name: "records that meet their own totals",
			steps:  "- window: 4s\n- select: [k, id, v]" + countAndSum + "\n- join: {left: {input: all, key: k}, right: {input: totals, key: k}}\n- select: [window_start, window_end, k, id, total]",
			rewire: func(steps []plan.Step) { steps[3].Name, steps[4].Name, steps[5].Inputs = "all", "totals", []int{3, 4} },
			rows: func(events []*event) (rows []string) {
				for _, g := range tumbling(events) {
					for _, e := range where(events, func(e *event) bool { return e.k == g.k && g.start <= e.ms && e.ms < g.end }) {
						rows = append(rows, fmt.Sprintf(`{%s,"k":%q,"id":%d,"total":%d}`, g.span, g.k, e.id, g.total))
					}
				}
				return rows
			}},
		{name: "sort", steps: "- select: [v, id]\n- sort: [v desc, id]", rows: func(events []*event) []string {
			sorted := slices.SortedFunc(slices.Values(events), func(a, b *event) int { return cmp.Or(b.v-a.v, a.id-b.id) })
			return each(sorted, func(e *event) string { return fmt.Sprintf(`{"v":%d,"id":%d}`, e.v, e.id) })
		}},
		{name: "three stages to one row", steps: "- distinct: [k, v]" + countAndSum + "\n- aggregate: {values: {keys: count()}}", rows: func(events []*event) []string {
			return []string{fmt.Sprintf(`{"keys":%d}`, len(grouped(events, noWindow)))}
		}},
	}
}

func each[T, U any](all []T, f func(T) U) (out []U) {
	for _, v := range all {
		out = append(out, f(v))
	}
	return out
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(v T) bool { return !keep(v) })
}

// paired has a record of the first input for each of the second that has its key, and meets it.
func paired(events []*event, meets func(l, r *event) bool) (pairs []*event) {
	for _, left := range where(events, func(e *event) bool { return e.input == 0 }) {
		for range where(events, func(e *event) bool { return e.input == 1 && e.k == left.k && meets(left, e) }) {
			pairs = append(pairs, left)
		}
	}
	return pairs
}

// span is a window in Unix milliseconds, or zero for none.
type span struct{ start, end int64 }

func (s span) compare(other span) int {
	return cmp.Or(cmp.Compare(s.end, other.end), cmp.Compare(s.start, other.start))
}

func (s span) String() string {
	text := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
	return fmt.Sprintf(`"window_start":%q,"window_end":%q`, text(s.start), text(s.end))
}

func noWindow(int64) []span { return []span{{}} }

func hopping(size, every int64) func(ms int64) []span {
	return func(ms int64) (all []span) {
		for start := ms - ms%every; start+size > ms; start -= every {
			all = append(all, span{start, start + size})
		}
		return all
	}
}

// group is a row of countAndSum.
type group struct {
	span
	k        string
	n, total int
}

func (g group) row() string {
	if g.span == (span{}) {
		return fmt.Sprintf(`{"k":%q,"n":%d,"total":%d}`, g.k, g.n, g.total)
	}
	return fmt.Sprintf(`{%s,"k":%q,"n":%d,"total":%d}`, g.span, g.k, g.n, g.total)
}

func inOrder(a, b group) int { return cmp.Or(a.compare(b.span), cmp.Compare(a.k, b.k)) }

func grouped(events []*event, windows func(ms int64) []span) []group {
	groups := map[group]group{}
	for _, e := range events {
		for _, window := range windows(e.ms) {
			key := group{span: window, k: e.k}
			groups[key] = group{window, e.k, groups[key].n + 1, groups[key].total + e.v}
		}
	}
	return slices.SortedFunc(maps.Values(groups), inOrder)
}

func sessions(events []*event, gap int64) (groups []group) {
	for _, e := range slices.SortedFunc(slices.Values(events), func(a, b *event) int { return cmp.Or(cmp.Compare(a.k, b.k), cmp.Compare(a.ms, b.ms)) }) {
		if n := len(groups); n == 0 || groups[n-1].k != e.k || groups[n-1].end <= e.ms {
			groups = append(groups, group{span: span{start: e.ms}, k: e.k})
		}
		g := &groups[len(groups)-1]
		g.end, g.n, g.total = e.ms+gap, g.n+1, g.total+e.v
	}
	slices.SortFunc(groups, inOrder)
	return groups
}
