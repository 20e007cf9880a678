package ops_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/record"
)

type span struct{ start, end int64 }

// windowing is a window step, with the windows that it puts an event in.
type windowing struct {
	step string
	of   func(e event, all []event) []span
}

func hopping(size, every int64) windowing {
	return windowing{fmt.Sprintf("window: {size: %ds, every: %ds}", size, every), func(e event, _ []event) (spans []span) {
		for start := e.second - size + 1; start <= e.second; start++ {
			if start%every == 0 {
				spans = append(spans, span{start, start + size})
			}
		}
		return spans
	}}
}

func growing(size, grow int64) windowing {
	return windowing{fmt.Sprintf("window: {size: %ds, grow: %ds}", size, grow), func(e event, _ []event) (spans []span) {
		whole := hopping(size, size).of(e, nil)[0]
		for end := whole.end; end > e.second; end -= grow {
			spans = append(spans, span{whole.start, end})
		}
		return spans
	}}
}

// sessions are those of the events with one output, and one k too if byKey is set.
func sessions(gap int64, byKey, byOutput bool) windowing {
	return windowing{fmt.Sprintf("window: {gap: %ds}", gap), func(e event, all []event) []span {
		first, last := e.second, e.second
		for before := (span{1, 0}); before != (span{first, last}); {
			before = span{first, last}
			for _, other := range all {
				same := (!byKey || record.Compare(fieldK(e), fieldK(other)) == 0) && (!byOutput || e.output == other.output)
				if same && other.second > first-gap && other.second < last+gap {
					first, last = min(first, other.second), max(last, other.second)
				}
			}
		}
		return []span{{first, last + gap}}
	}}
}

// frame is what comes before a job's reduce step.
type frame struct {
	window      windowing
	partitioned bool
	// closed gives the records known fields, so that they travel without their names.
	closed bool
	// wholeWindows reads a window's field, which rules out panes.
	wholeWindows bool
}

func drawFrame(t *rapid.T) frame {
	f := frame{partitioned: rapid.Bool().Draw(t, "partitioned"), closed: rapid.Bool().Draw(t, "closed")}
	choices := []windowing{{}, hopping(10, 10), hopping(12, 4), hopping(10, 3), hopping(7, 5), growing(20, 5)}
	f.window = choices[rapid.IntRange(0, len(choices)-1).Draw(t, "window")]
	f.wholeWindows = f.window.step != "" && rapid.IntRange(0, 3).Draw(t, "wholeWindows") == 3
	return f
}

func (f frame) job(inputs int, step string) string {
	job := "input: {time: t}\nsteps:\n"
	if inputs == 2 {
		job = "inputs: {a: {time: t}, b: {time: t}}\nsteps:\n"
	}
	add := func(wanted bool, step string) {
		if wanted {
			job += "- " + step + "\n"
		}
	}
	add(f.closed, "select: [k, v, x, o, t]")
	add(f.partitioned, "partition: {by: o}")
	add(f.window.step != "", f.window.step)
	add(f.wholeWindows, "filter: window_start < window_end")
	add(true, step)
	return job
}

// rows applies a model to each window and output, in their order.
func (f frame) rows(events []event, step model) (rows []string) {
	type cell struct {
		span
		output string
	}
	cells := map[cell][]event{}
	if f.window.step == "" && !f.partitioned {
		cells[cell{}] = nil
	}
	for _, e := range events {
		spans, output := []span{{}}, ""
		if f.window.step != "" {
			spans = f.window.of(e, events)
		}
		if f.partitioned {
			output = e.output
		}
		for _, s := range spans {
			cells[cell{s, output}] = append(cells[cell{s, output}], e)
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(cells), func(a, b cell) int {
		return cmp.Or(cmp.Compare(a.end, b.end), cmp.Compare(a.start, b.start), cmp.Compare(a.output, b.output))
	}) {
		header := "{"
		if f.partitioned {
			header += fmt.Sprintf(`"partition":%q,`, c.output)
		}
		if f.window.step != "" {
			header += fmt.Sprintf(`"window_start":%q,"window_end":%q,`, stamp(c.start), stamp(c.end))
		}
		for _, row := range step(cells[c]) {
			rows = append(rows, header+row+"}")
		}
	}
	return rows
}

func sameRows(t fatal, job string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			t.Fatalf("%s\n%d rows, want %d; row %d is\n%s\nwant\n%s", job, len(got), len(want), i,
				got[min(i, len(got)):min(i+1, len(got))], want[min(i, len(want)):min(i+1, len(want))])
		}
	}
}

// obeys checks a step against its model, on random events in a random setup.
func obeys(t *rapid.T, f frame, inputs int, step string, m model) {
	job, events := f.job(inputs, step), drawEvents(t, inputs)
	sameRows(t, job, newCluster(t, load(t, job), drawSetup(t)).play(events), f.rows(events, m))
}

func drawCalls(t *rapid.T) []aggregateModel {
	all := aggregateModels()
	if rapid.IntRange(0, 4).Draw(t, "all calls") == 0 {
		return all
	}
	var calls []aggregateModel
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(all)-1), 1, 5).Draw(t, "calls") {
		calls = append(calls, all[i])
	}
	return calls
}

func TestEveryFunctionHasAModel(t *testing.T) {
	for _, f := range agg.All() {
		if !slices.ContainsFunc(aggregateModels(), func(a aggregateModel) bool {
			return strings.HasPrefix(strings.TrimPrefix(a.call, "round("), f.Name+"(")
		}) {
			t.Errorf("%s has no model", f.Name)
		}
	}
}

func TestAggregateLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		step, m := aggregateOf(drawCalls(t), rapid.Bool().Draw(t, "byKey"))
		obeys(t, drawFrame(t), rapid.IntRange(1, 2).Draw(t, "inputs"), step, m)
	})
}

func TestSessionLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		byKey, f := rapid.Bool().Draw(t, "byKey"), frame{partitioned: rapid.Bool().Draw(t, "partitioned")}
		f.window = sessions(rapid.SampledFrom([]int64{1, 3, 10}).Draw(t, "gap"), byKey, f.partitioned)
		step, m := aggregateOf(drawCalls(t), byKey)
		obeys(t, f, rapid.IntRange(1, 2).Draw(t, "inputs"), step, m)
	})
}

func TestTopLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		flag := func(name string) bool { return rapid.Bool().Draw(t, name) }
		m := topModel{n: rapid.IntRange(1, 7).Draw(t, "n"), sign: rapid.SampledFrom([]int{1, -1}).Draw(t, "sign"),
			byKey: flag("byKey"), ties: flag("ties"), unique: flag("unique"), rank: flag("rank")}
		obeys(t, drawFrame(t), rapid.IntRange(1, 2).Draw(t, "inputs"), m.step(), m.rows)
	})
}

func TestSortLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		obeys(t, drawFrame(t), rapid.IntRange(1, 2).Draw(t, "inputs"), "sort: [v desc, x desc, o]", func(events []event) []string {
			return wholeRecords(sortedBy(func(a, b event) int {
				return cmp.Or(compareBy(fieldV, -1)(a, b), compareBy(fieldX, -1)(a, b), cmp.Compare(a.output, b.output))
			}, events))
		})
	})
}

func TestDistinctLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if rapid.Bool().Draw(t, "all") {
			obeys(t, drawFrame(t), 1, "distinct: all", func(events []event) []string {
				kept := slices.CompactFunc(slices.SortedFunc(slices.Values(events), breakTie), func(a, b event) bool { return compareEvents(a.byValue(), b.byValue()) == 0 })
				return wholeRecords(sortedBy(compareEvents, kept))
			})
			return
		}
		obeys(t, drawFrame(t), 1, "distinct: [k, v]", func(events []event) (rows []string) {
			for _, e := range sortedBy(breakTie, events) {
				rows = append(rows, fmt.Sprintf(`"k":%s,"v":%s`, fieldK(e), fieldV(e)))
			}
			return slices.Compact(rows)
		})
	})
}

func TestNestLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, order := drawFrame(t), "v desc"
		if f.window.step != "" && rapid.Bool().Draw(t, "one side reads the window") {
			order = "[v desc, window_end]"
		}
		obeys(t, f, 2, "nest: {parent: {input: a, key: k}, child: {input: b, key: k, order: "+order+"}, as: kids}", nestModel)
	})
}

func TestShuffleLaws(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f, events := drawFrame(t), drawEvents(t, 1)
		events = append(events, events[:len(events)/2]...)
		job := f.job(1, "shuffle: {seed: 7}")
		got := newCluster(t, load(t, job), drawSetup(t)).play(events)
		sameRows(t, job, got, newCluster(t, load(t, job), plainSetup()).play(events))
		sameRows(t, job, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(f.rows(events, wholeRecords))))
	})
}
