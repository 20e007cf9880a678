package ops_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
)

func runLines(t *testing.T, job string, lines ...string) *cluster {
	return run(t, job, plainSetup(), len(lines), func(i int) string { return lines[i] })
}

func TestTopFlushesOnlyItsLocalN(t *testing.T) {
	s := plainSetup()
	s.senders = 3
	c := run(t, "steps: {top: {n: 5, by: k, order: v desc}}", s, 6000, func(i int) string { return fmt.Sprintf(`{"k":%d,"v":%d}`, i%2, i) })
	if want := 3 * 2 * 5; c.flushedEntries != want {
		t.Errorf("3 tasks with 2 groups flushed %d entries, want %d", c.flushedEntries, want)
	}
}

func TestTopHoldsLittleMoreThanItsLocalN(t *testing.T) {
	for _, options := range []string{"", ", ties: true", ", unique: true"} {
		c := newCluster(t, load(t, "steps: {top: {n: 4, order: v desc"+options+"}}"), plainSetup())
		for i := range 50_000 {
			c.add(0, fmt.Sprintf(`{"v":%d}`, i/3))
		}
		if held := c.tasks[0].combiner.Bytes(); held > 200<<10 {
			t.Errorf("top 4%s holds %d bytes", options, held)
		}
	}
}

func TestDistinctFlushesByDistinctValues(t *testing.T) {
	for _, step := range []string{"distinct: v", "distinct: all", "aggregate: {values: {n: count_distinct(v)}}"} {
		flushed := func(records int) int {
			return run(t, "steps: {"+step+"}", plainSetup(), records, func(i int) string { return fmt.Sprintf(`{"v":%d}`, i%100) }).flushedBytes
		}
		if few, many := flushed(100), flushed(10_000); many != few {
			t.Errorf("%s flushes %d bytes for 100 values, and %d for 100 of each", step, few, many)
		}
	}
}

func TestDistinctIgnoresFieldOrderNullsAndSpellings(t *testing.T) {
	lines := []string{`{"b":{"y":1,"x":2},"a":1}`, `{"a":1,"c":null,"b":{"x":2,"y":1}}`, `{"a":1.0,"b":{"x":2,"y":1}}`, `{"c":null}`, `{}`}
	want := []string{`{}`, lines[1]}
	for range 2 {
		sameRows(t, "", runLines(t, "steps: {distinct: all}", lines...).rows, want)
		slices.Reverse(lines)
	}
}

func TestShuffleIsUniform(t *testing.T) {
	// limit is the chi-square that a uniform shuffle exceeds once in a thousand times.
	for _, c := range []struct {
		values string
		orders int
		limit  float64
	}{{"1234", 24, 49.7}, {"11123", 20, 43.8}} {
		const seeds = 1500
		seen := map[string]float64{}
		for seed := range seeds {
			rows := run(t, fmt.Sprintf("steps: {shuffle: {seed: %d}}", seed), plainSetup(), len(c.values),
				func(i int) string { return `{"v":` + c.values[i:i+1] + `}` }).rows
			seen[strings.Join(rows, "")]++
		}
		expected, chiSquare := float64(seeds)/float64(c.orders), 0.0
		for _, count := range seen {
			chiSquare += (count - expected) * (count - expected) / expected
		}
		if len(seen) != c.orders || chiSquare > c.limit {
			t.Errorf("%s came in %d orders with a chi-square of %.1f, want %d and at most %.1f", c.values, len(seen), chiSquare, c.orders, c.limit)
		}
	}
}

// The literal 5.0 keeps its spelling as a cell does, so it prints like the 5.0 of JSON and is another key.
func TestShuffleOfRecordsThatOnlyPrintAlikeHasOneOrder(t *testing.T) {
	const job = `steps: [{select: [{v: "v ?? 5.0"}, n]}, {shuffle: {}}]`
	line := func(i int) string { return fmt.Sprintf(`{"v":%s,"n":%d}`, []string{"5.0", "null"}[i%2], i/2) }
	s := plainSetup()
	want := run(t, job, s, 12, line).rows
	for s.partitions = 2; s.partitions <= 16; s.partitions++ {
		sameRows(t, fmt.Sprint(s.partitions, " partitions"), run(t, job, s, 12, line).rows, want)
	}
}

func TestNestRejectsOrphans(t *testing.T) {
	c := newCluster(t, load(t, "inputs: {p: {}, c: {}}\nsteps: {nest: {parent: {input: p, key: id}, child: {input: c, key: of}}}"), plainSetup())
	c.add(0, `{"id":"7"}`)
	c.add(0, `{"id":null}`)
	for _, child := range []string{`{"of":7}`, `{"of":7.0}`, `{"of":"7.0"}`, `{"of":8}`, `{"x":1}`} {
		c.add(1, child)
	}
	sameRows(t, "", c.finish(), []string{`{"id":null,"c":[]}`, `{"id":"7","c":[{"of":7},{"of":7.0}]}`})
	sameRows(t, "", c.rejects, []string{
		`{"x":1}: this child has no parent: its key is null`,
		`{"of":"7.0"}: this child has no parent: none has the key "7.0"`,
		`{"of":8}: this child has no parent: none has the key 8`,
	})
}

func TestLaterStepsLeavePanesAlone(t *testing.T) {
	const job = "input: {time: t}\nsteps:\n- window: {size: 2s, every: 1s}\n- sort: v\n- select: [v, window_end.x]"
	row := `{"v":1,"window_end.x":2}`
	sameRows(t, job, runLines(t, job, `{"t":"2026-03-01T10:00:00Z","v":1,"window_end.x":2}`).rows, []string{row, row})
}

func TestBadValueRejectsItsWholeRecord(t *testing.T) {
	c := runLines(t, "steps: [{explode: {v: vs}}, {aggregate: {values: {n: count(), sum: sum(v)}}}]", `{"vs":[1,"2"]}`, `{"vs":[4,"x",8]}`)
	sameRows(t, "", c.rows, []string{`{"n":2,"sum":3}`})
	if len(c.rejects) != 1 || !strings.HasPrefix(c.rejects[0], `sum(v): "x"`) {
		t.Errorf("rejects are %q", c.rejects)
	}
}

func TestOverflowIsJudgedOnFinalValues(t *testing.T) {
	c := runLines(t, "steps: {aggregate: {by: k, values: {sum: sum(v)}}}",
		`{"k":1,"v":1e308}`, `{"k":1,"v":1e308}`, `{"k":2,"v":1e308}`, `{"k":2,"v":1e308}`, `{"k":2,"v":-1e308}`, `{"k":2,"v":-1e308}`)
	sameRows(t, "", c.rows, []string{`{"k":2,"sum":0}`})
	sameRows(t, "", c.rejects, []string{`{"k":1}: sum(v): ` + record.ErrOverflow.Error()})
}

func TestReleaseStopsWhenToldTo(t *testing.T) {
	const count = "aggregate: {by: v, values: {n: count()}}"
	for _, step := range []string{count, "top: {n: 9, order: v asc}", "sort: v", "distinct: all", "shuffle: {}"} {
		for _, window := range []string{"10s", "{size: 10s, every: 2s}", "{size: 10s, grow: 2s}", "{gap: 2s}"} {
			if step != count && strings.Contains(window, "gap") {
				continue
			}
			c := newCluster(t, load(t, "input: {time: t}\nsteps:\n- window: "+window+"\n- "+step), setup{senders: 1, partitions: 1, blockBytes: 50, flushes: 1})
			for i := range 40 {
				c.add(0, fmt.Sprintf(`{"t":%q,"v":%d}`, stamp(int64(i)), i%4))
			}
			emitted := 0
			must(t, c.operators[0].Advance(ops.End(), &c.newEnv(c.stage.Chain, nil).Env, func([]byte) bool {
				emitted++
				return emitted < 3
			}))
			c.close()
			if emitted != 3 {
				t.Errorf("%s in %s emitted %d rows, and was stopped at 3", step, window, emitted)
			}
		}
	}
}

// A task may have committed the rows that came before an error, so they must be the right ones.
func TestAFailedReadEmitsNoWrongRow(t *testing.T) {
	const count = "aggregate: {by: v, values: {n: count(), m: median(i)}}"
	for _, step := range []string{count, "top: {n: 2, order: v asc, ties: true}", "sort: v", "distinct: all", "shuffle: {}",
		"nest: {parent: {input: a, key: v}, child: {input: b, key: v}}", "join: {left: {input: a, key: v}, right: {input: b, key: v}, type: full}"} {
		for _, window := range []string{"10s", "{size: 10s, every: 5s}", "{gap: 5s}"} {
			if step != count && strings.Contains(window, "gap") {
				continue
			}
			graph := load(t, "inputs: {a: {time: t}, b: {time: t}}\nsteps:\n- window: "+window+"\n- "+step)
			release := func(failingRead int) (rows []string, reads int, err error) {
				c := newCluster(t, graph, setup{senders: 1, partitions: 1, blockBytes: 50, flushes: 1})
				for i := range 12 {
					c.add(i/2%2, fmt.Sprintf(`{"t":%q,"v":%d,"i":%d}`, stamp(int64(i+i/6*10)), i%2, i))
				}
				c.spill.reads, c.spill.failingRead = 0, failingRead
				env := c.newEnv(c.stage.Chain, nil)
				emit := func(key []byte) bool {
					c.stage.Prefix.Restore(key, env.Slots)
					rows = append(rows, fmt.Sprint(string(c.resultShape().AppendJSON(nil, env.Slots)), env.Err()))
					env.Begin()
					return true
				}
				if err = c.operators[0].Advance(ops.Frontier{Watermark: 1e9}, &env.Env, emit); err == nil {
					err = c.operators[0].Advance(ops.Frontier{Watermark: 20e9}, &env.Env, emit)
				}
				return rows, c.spill.reads, err
			}
			want, reads, _ := release(0)
			for read := 1; read <= reads; read++ {
				rows, _, err := release(read)
				if !errors.Is(err, io.ErrUnexpectedEOF) || len(rows) > len(want) || !slices.Equal(rows, want[:len(rows)]) {
					t.Errorf("%s in %s: when read %d fails, the error is %v and the rows are\n%q\nwant the start of\n%q", step, window, read, err, rows, want)
					break
				}
			}
		}
	}
}

func TestCombiningAKnownGroupAllocatesNothing(t *testing.T) {
	for _, step := range []string{
		`aggregate: {by: k, values: {n: count(), a: avg(v), s: stddev(v), m: max(k), d: count_distinct(v), q: median(v), f: first(k)}}`,
		"top: {n: 1, order: v desc}", "distinct: all",
	} {
		c := newCluster(t, load(t, "input: {time: t}\nsteps:\n- window: 1m\n- "+step), plainSetup())
		c.add(0, `{"t":"2026-03-01T10:00:00Z","k":"a","v":9}`)
		task, line := c.tasks[0], []byte(`{"t":"2026-03-01T10:00:01Z","k":"a","v":2.5}`)
		if n := testing.AllocsPerRun(100, func() {
			c.stageLine(task, line)
			task.combiner.Apply()
		}); n != 0 {
			t.Errorf("%s allocates %v times a record", step, n)
		}
	}
}
