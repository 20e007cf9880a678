package ops_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/ops"
)

// drawDeepFrame gives windows of many panes.
func drawDeepFrame(t *rapid.T) frame {
	choices := []windowing{hopping(7, 1), hopping(24, 1), hopping(45, 2), hopping(200, 5), growing(30, 1), growing(200, 5)}
	return frame{window: choices[rapid.IntRange(0, len(choices)-1).Draw(t, "window")], partitioned: rapid.Bool().Draw(t, "partitioned")}
}

func (c *cluster) byPane() bool {
	nodes := c.graph.Program.Stages[0].Chains[0].Nodes
	return nodes[len(nodes)-1].Prefix.ByPane
}

// agreesWithWholeWindows checks a step that goes by pane against the same step with each record added to each of its windows.
func agreesWithWholeWindows(t *rapid.T, inputs int, step string) {
	f, s, events := drawDeepFrame(t), drawSetup(t), drawEvents(t, inputs)
	// Some of these leave room for the series of some windows only.
	s.memoryBytes = rapid.SampledFrom([]int64{1 << 30, 0, 4000, 12_000}).Draw(t, "memory")
	// Evenly spread events fill the panes, where those as drawn leave long gaps.
	if perSecond := rapid.IntRange(0, 2).Draw(t, "events a second"); perSecond > 0 {
		for i := range events {
			events[i].second = int64(i / perSecond)
		}
	}
	job := f.job(inputs, step)
	got := newCluster(t, load(t, job, customExtensions()...), s)
	f.wholeWindows = true
	want := newCluster(t, load(t, f.job(inputs, step), customExtensions()...), plainSetup())
	if !got.byPane() || want.byPane() {
		t.Fatalf("%s\nshould go by pane, and its twin not", job)
	}
	sameRows(t, job, got.play(events), want.play(events))
	sameRows(t, job, slices.Sorted(slices.Values(got.rejects)), slices.Sorted(slices.Values(want.rejects)))
	sameRows(t, job, slices.Sorted(slices.Values(got.twoSpellings)), slices.Sorted(slices.Values(want.twoSpellings)))
}

func TestAggregatesOfManyPanes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Literals keep their spellings, as cells do.
		const spelled = `k == "a" ? 2.00 : v ?? 2.0`
		calls := rapid.SliceOfN(rapid.SampledFrom([]aggregateModel{{call: "count_distinct(" + spelled + ")"}, {call: "set([x ?? 7.0, " + spelled + "])"},
			{call: "quantile(v, 0.3)"}, {call: "word_list(o)"}}), 0, 2).Draw(t, "more calls")
		step, _ := aggregateOf(append(calls, drawCalls(t)...), rapid.Bool().Draw(t, "byKey"))
		agreesWithWholeWindows(t, 1, step)
	})
}

func TestOtherStepsOfManyPanes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		agreesWithWholeWindows(t, 2, rapid.SampledFrom([]string{"top: {n: 3, order: v desc, ties: true, rank: place}",
			"top: {n: 2, by: k, order: x asc, unique: true}", "sort: v", "distinct: [k, v]", "distinct: all",
			"join: {left: {input: a, key: k}, right: {input: b, key: k}, type: semi}"}).Draw(t, "step"))
	})
}

// steadyCluster has read ten records a second for so many seconds, each with its own i, into blocks of one entry.
func steadyCluster(t *testing.T, window, step string, seconds int) *cluster {
	s := plainSetup()
	s.blockBytes = 1
	c := newCluster(t, load(t, "input: {time: t}\nsteps:\n- window: "+window+"\n- "+step, customExtensions()...), s)
	for i := range 10 * seconds {
		c.add(0, fmt.Sprintf(`{"t":%q,"k":%d,"i":%d,"word":"w%d"}`, stamp(int64(i/10)), i%3, i*7919%10007, i))
	}
	return c
}

// drain closes all windows, and calls interrupt for each block that is read.
func (c *cluster) drain(interrupt func() error) error {
	c.memory = c.memory.Until(interrupt)
	c.operators[0] = c.newOperator(0)
	c.flush(0)
	defer c.close()
	return c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool { return true })
}

func TestAWindowReadsNoMoreForHavingMorePanes(t *testing.T) {
	for _, step := range []string{"aggregate: {by: k, values: {n: count(), m: max(i)}}", "top: {n: 2, order: i desc}", "distinct: k",
		"aggregate: {values: {d: count_distinct(i)}}", "aggregate: {by: k, values: {m: median(i), s: sum(i)}}"} {
		for _, kind := range []string{"every", "grow"} {
			reads := func(panes int) (blocks int) {
				c := steadyCluster(t, fmt.Sprintf("{size: %ds, %s: 1s}", panes, kind), step, 900)
				must(t, c.drain(func() error { blocks++; return nil }))
				return blocks
			}
			if few, many := reads(15), reads(300); 2*many > 3*few {
				t.Errorf("%s with %s reads %d blocks at 15 panes a window, and %d at 300", step, kind, few, many)
			}
		}
	}
}

func TestFoldsOfPanesTakeBoundedMemory(t *testing.T) {
	for _, step := range []string{"sort: i", "aggregate: {by: i, values: {n: count()}}", "aggregate: {values: {w: word_list(word)}}"} {
		for _, window := range []string{"{size: 100s, every: 1s}", "{size: 100s, grow: 1s}"} {
			c := steadyCluster(t, window, step, 110)
			var start, peak int64
			must(t, c.drain(func() error {
				if start == 0 {
					start = c.memory.Used()
				}
				peak = max(peak, c.memory.Used())
				return nil
			}))
			if peak > 4*start {
				t.Errorf("%s in %s takes %d bytes for panes of %d", step, window, peak, start)
			}
		}
	}
}

func TestManyPanesCanBeInterruptedAnywhere(t *testing.T) {
	interrupted := errors.New("interrupted")
	for _, window := range []string{"{size: 14s, every: 1s}", "{size: 14s, grow: 1s}"} {
		for at, done := 1, false; !done; at += 37 {
			var asked int
			err := steadyCluster(t, window, "aggregate: {values: {m: median(i)}}", 20).drain(func() error {
				asked++
				if asked == at {
					return interrupted
				}
				return nil
			})
			if done = asked < at; !done && !errors.Is(err, interrupted) {
				t.Fatalf("in %s, an interrupt at block %d gives %v", window, at, err)
			}
		}
	}
}
