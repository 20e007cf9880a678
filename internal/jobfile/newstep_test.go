package jobfile_test

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/resolve"
	"github.com/riffle/riffle/internal/run"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/topology"
)

// repeatStep is all that a new kind of step takes, besides its line in steps.All.
func repeatStep() steps.Kind {
	return steps.Kind{
		Signature: plan.Signature{Name: "repeat", Example: "{times: 2}", Doc: "Makes so many copies of each record.",
			Keys: []plan.Param{
				{Name: "times", Required: true, Type: plan.Count, Most: 10, Doc: "How many."},
				{Name: "as", Default: "copy", Doc: "The field for each copy's number."},
			}},
		ResolveMap: func(s *resolve.Step, rows *resolve.Rows) {
			rows.Add(s.Kind, plan.Args{"times": s.Args["times"], "to": plan.Writes(rows.PutNew(cmp.Or(s.Args["as"].Text, "copy")))})
		},
		BuildMap: func(b *steps.Builder) ops.Step {
			times, slot := b.Args["times"].Number, b.Slot("to")
			return func(next ops.Run) ops.Run {
				return func(e *ops.Env) {
					for n := range times {
						e.Slots[slot] = record.Int(n)
						next(e)
					}
				}
			}
		},
	}
}

func TestANewStepTakesOneDefinition(t *testing.T) {
	kinds := append(steps.All(), repeatStep())
	graph := build(t, "steps: [{repeat: {times: 2, as: n}}, {aggregate: {by: n, values: {sum: sum(v)}}}]", kinds, nil, nil)
	got := runLines(t, run.Batch{Graph: graph, Lanes: 2, Partitions: 2}, []string{`{"v":1}`, `{"v":2}`})
	if !slices.Equal(got, []string{`{"n":0,"sum":3}`, `{"n":1,"sum":3}`}) {
		t.Errorf("got %s", got)
	}
	if _, mistakes := topology.Read("job.yaml", []byte("steps: {repeat: {times: 11}}"), kinds.Signatures()); len(mistakes) != 1 {
		t.Errorf("the mistakes are %v", mistakes)
	}
	if schema, err := topology.Schema(kinds.Signatures()); err != nil || !strings.Contains(string(schema), "each copy's number") {
		t.Errorf("the schema lacks the step, or %v", err)
	}
	if _, err := dataflow.Open(graph.Program, steps.All(), nil, nil); !errors.Is(err, dataflow.ErrUnfit) || !strings.HasSuffix(err.Error(), `unknown step "repeat"`) {
		t.Errorf("a program without the step says %v", err)
	}
}
