package jobfile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/compile"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
)

// Such a job may hold rows that an earlier release has partitioned by their records too.
func TestASortThatWasDeployedWithLongLeadsKeepsThem(t *testing.T) {
	p, mistakes := topology.Read("job.yaml", []byte("steps: [{select: [a, b]}, {sort: b}]"), steps.All().Signatures())
	compiled, err := (&compile.Compiler{Steps: steps.All(), Rewrites: []compile.Rewrite{plan.UsePanes, plan.Project, plan.AddSorts}}).Compile(p, mistakes)
	if err != nil {
		t.Fatal(err)
	}
	graph, err := dataflow.Open(compiled, steps.All(), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	sort := graph.Stages[0].Reducer.(*ops.Sort)
	combiner, route := sort.NewCombiner(), ops.NewRouter(4, 1<<10)
	env := &expr.Env{Findings: make([]expr.Finding, 1), Slots: slices.Repeat([]record.Value{record.TextOf(strings.Repeat("b", 20))}, 16)}
	env.Rows.MostBytes = 1 << 20
	for i := range 100 {
		env.Slots[sort.Records.From.Columns()[0].Slot] = record.TextOf(fmt.Sprint(i))
		combiner.Push(env)
		combiner.Apply()
	}
	combiner.Flush(route)
	if slices.ContainsFunc(route.Runs(), func(run []state.Block) bool { return len(run) == 0 }) {
		t.Error("records that tie in their order have left a partition empty")
	}
}
