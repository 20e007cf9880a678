package jobfile_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/wire"
)

// build loads a job whose steps, numbered from 1 after the one that reads, are wired anew.
func build(t rapid.TB, job string, kinds steps.Kinds, inputs map[int][]int, names map[int]string) *dataflow.Graph {
	p, mistakes := topology.Read("job.yaml", []byte(job), kinds.Signatures())
	for i, from := range inputs {
		p.Steps[i].Inputs = from
	}
	for i, name := range names {
		p.Steps[i].Name = name
	}
	graph, err := jobfile.Build(p, mistakes, kinds, jobfile.Files{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return graph
}

// runLines sends each line as a chunk of its own, and returns the rows.
func runLines(t rapid.TB, batch run.Batch, lines []string) (rows []string) {
	batch.Next = func([]byte) (string, format.Chunk, error) {
		if len(lines) == 0 {
			return "", format.Chunk{}, io.EOF
		}
		chunk := format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(lines[0])}
		lines = lines[1:]
		return "", chunk, nil
	}
	batch.Result = func(r *wire.Result) error {
		if r.Kind == wire.ResultReject {
			return fmt.Errorf("rejected: %s", r.Data)
		}
		if r.Kind == wire.ResultRows {
			rows = append(rows, strings.Fields(string(r.Data))...)
		}
		return nil
	}
	if err := batch.Run(context.Background()); err != nil {
		t.Fatal(err)
	}
	return rows
}

type sale struct{ second, shop, amount int }

func drawSales(t *rapid.T) (sales []sale, lines []string) {
	second := 0
	for range rapid.IntRange(0, 40).Draw(t, "records") {
		second += rapid.IntRange(0, 25).Draw(t, "step")
		s := sale{second, rapid.IntRange(0, 3).Draw(t, "shop"), rapid.IntRange(1, 9).Draw(t, "amount")}
		sales = append(sales, s)
		lines = append(lines, fmt.Sprintf(`{"ts":%d,"shop":%d,"amount":%d}`, 1_800_000_000+s.second, s.shop, s.amount))
	}
	return sales, lines
}

func drawBatch(t *rapid.T, graph *dataflow.Graph) run.Batch {
	limits := task.Limits{BlockBytes: rapid.SampledFrom([]int{64, 1 << 16}).Draw(t, "block"), QuotaBytes: rapid.SampledFrom([]int64{1, 1 << 20}).Draw(t, "quota"),
		CombineBytes: rapid.SampledFrom([]int{1, 1000, 1 << 20}).Draw(t, "combine")}
	batch := run.Batch{Graph: graph, Lanes: rapid.IntRange(1, 3).Draw(t, "lanes"), Partitions: rapid.IntRange(1, 3).Draw(t, "partitions"),
		MemoryBytes: rapid.SampledFrom([]int64{0, 1 << 30}).Draw(t, "memory"), Tune: func(l *task.Limits) { *l = limits }}
	if batch.Live = rapid.Bool().Draw(t, "live"); batch.Live {
		batch.Lanes = 1
	}
	return batch
}

// Each sale meets its shop's total for the minute, and the totals of all shops are results too.
const diamond = `
input: {time: ts, delay: 0s}
steps:
  - window: 1m
  - select: [shop, amount]
  - aggregate: {by: shop, values: {total: sum(amount)}}
  - join: {left: {input: sales, key: shop}, right: {input: totals, key: shop}}
  - select: [{minute: minute(window_start)}, shop, amount, total]
  - aggregate: {values: {all: sum(total)}}
  - select: [{minute: minute(window_start)}, all]
`

func buildDiamond(t rapid.TB) *dataflow.Graph {
	return build(t, diamond, steps.All(), map[int][]int{4: {2, 3}, 6: {3}, 8: {5, 7}}, map[int]string{2: "sales", 3: "totals"})
}

func TestAStageMayHaveSeveralInputsAndReaders(t *testing.T) {
	graph := buildDiamond(t)
	rapid.Check(t, func(t *rapid.T) {
		sales, lines := drawSales(t)
		totals, all := map[[2]int]int{}, map[int]int{}
		for _, s := range sales {
			totals[[2]int{s.second / 60, s.shop}] += s.amount
			all[s.second/60] += s.amount
		}
		var want []string
		for _, s := range sales {
			want = append(want, fmt.Sprintf(`{"minute":%d,"shop":%d,"amount":%d,"total":%d}`, s.second/60, s.shop, s.amount, totals[[2]int{s.second / 60, s.shop}]))
		}
		for minute, sum := range all {
			want = append(want, fmt.Sprintf(`{"minute":%d,"all":%d}`, minute, sum))
		}
		got := runLines(t, drawBatch(t, graph), lines)
		if plain := runLines(t, run.Batch{Graph: graph, Lanes: 1, Partitions: 1}, lines); !slices.Equal(got, plain) {
			t.Fatalf("got\n%s\nand on one lane and partition\n%s", got, plain)
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("got\n%s\nwant\n%s", got, want)
		}
	})
}

func TestASenderWithManyReadersIsNotLeftWaiting(t *testing.T) {
	const readers, records = 6, 300
	inputs := map[int][]int{}
	for step := 1; step <= readers; step++ {
		inputs[step], inputs[readers+1] = []int{0}, append(inputs[readers+1], step)
	}
	graph := build(t, "steps:"+strings.Repeat("\n- aggregate: {by: k, values: {n: count()}}", readers), steps.All(), inputs, nil)
	batch := run.Batch{Graph: graph, Lanes: 1, Partitions: 1, Tune: func(l *task.Limits) { l.CombineBytes, l.QuotaBytes = 1, 2000 }}
	got := runLines(t, batch, slices.Repeat([]string{`{"k":1}`}, records))
	if want := slices.Repeat([]string{`{"k":1,"n":300}`}, readers); !slices.Equal(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestTheGraphIsDescribed(t *testing.T) {
	const want = `job job
map, 4 lanes
  read ts, shop, amount
  window 1m
  select [shop, amount]
  branch 1
    combine for aggregate
    -> reduce 1
  branch 2
    combine for join
    -> reduce 2
reduce 1, 8 partitions, from map
  aggregate {by: shop, values: {total: sum(amount)}}
  branch 1
    combine for join
    -> reduce 2
  branch 2
    combine for aggregate
    -> reduce 3
reduce 2, 8 partitions, from map and reduce 1
  join {left: {input: sales, key: shop}, right: {input: totals, key: shop}}
  select [{minute: minute(window_start)}, shop, amount, total]
  order by window
  -> publish
reduce 3, 8 partitions, from reduce 1
  aggregate {values: {all: sum(total)}}
  select [{minute: minute(window_start)}, all]
  order by window
  -> publish
publish, from reduce 2 and reduce 3
  whole records
`
	if got := buildDiamond(t).Describe(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestARecordTakesEffectOnAllBranchesOrNone(t *testing.T) {
	graph := build(t, "steps: [{aggregate: {values: {n: count()}}}, {aggregate: {values: {total: sum(amount)}}}]", steps.All(),
		map[int][]int{2: {0}, 3: {1, 2}}, nil)
	var got []string
	batch := run.Batch{Graph: graph, Lanes: 1, Partitions: 1, Next: once(`{"amount":2}` + "\n" + `{"amount":"many"}`), Result: func(r *wire.Result) error {
		if r.Kind == wire.ResultRows {
			got = append(got, strings.Fields(string(r.Data))...)
		}
		return nil
	}}
	if err := batch.Run(t.Context()); err != nil || !slices.Equal(got, []string{`{"n":1}`, `{"total":2}`}) {
		t.Errorf("got %s, %v", got, err)
	}
}

func once(lines string) func([]byte) (string, format.Chunk, error) {
	var err error
	return func([]byte) (string, format.Chunk, error) {
		defer func() { err = io.EOF }()
		return "", format.Chunk{Line: 1, Dialect: format.Dialect{Format: format.JSONL}, Data: []byte(lines)}, err
	}
}

func TestRowsThatMeetMustHaveOneWindow(t *testing.T) {
	p, _ := topology.Read("job.yaml", []byte("steps: [{window: 1m}, {sort: a}]"), steps.All().Signatures())
	p.Steps[2].Inputs = []int{0, 1}
	if _, err := jobfile.Build(p, nil, steps.All(), jobfile.Files{}, nil); err == nil || !strings.HasSuffix(err.Error(), "must have the same windows and outputs") {
		t.Errorf("got %v", err)
	}
}

func TestStepsWithNoPositionsKeepTheirOwnFiles(t *testing.T) {
	p, _ := topology.Read("job.yaml", []byte("steps: [{bloom: {list: a, value: k}}, {bloom: {list: b, value: k}}]"), steps.All().Signatures())
	for i := range p.Steps {
		p.Steps[i].At = plan.Pos{}
		for name, arg := range p.Steps[i].Args {
			arg.At = plan.Pos{}
			p.Steps[i].Args[name] = arg
		}
	}
	files := jobfile.Files{Open: func(path string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(path)), nil }}
	graph, err := jobfile.Build(p, nil, steps.All(), files, nil)
	if err != nil {
		t.Fatal(err)
	}
	if len(graph.Assets) != 2 {
		t.Errorf("two files gave %d assets", len(graph.Assets))
	}
}
