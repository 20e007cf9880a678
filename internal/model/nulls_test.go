package model

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/task"
)

func TestRunningOverNullsAloneKeepsNothingOfEarlierRecords(t *testing.T) {
	s := setting{lanes: 1, partitions: 1, chunkBytes: 4000, memoryBytes: 1 << 20, limits: task.Limits{BlockBytes: 1000, CombineBytes: 20_000, QuotaBytes: 1 << 20}}
	for _, f := range agg.All() {
		call := f.Name + map[agg.Second]string{agg.Fraction: "(v, 0.9)", agg.Expression: "(v, v)", agg.Condition: "(v, true)"}[f.Second]
		if f.Takes == agg.Conditions {
			call += "(v > 0)"
		} else if call == f.Name {
			call += "(v)"
		}
		for frame, before := range map[string]string{"by: k": "a,7\n", "by: k, rows: 1": "a,7\nb,8\n"} {
			graph := load(t, fmt.Sprintf("steps:\n- running: {%s, values: {x: '%s'}}\n- select: x", frame, call))
			last := func(records string) []string {
				rows := s.runBatch(t, graph, []input{{files: []file{{name: "in.csv", text: "k,v\n" + records}}}}).rows
				return rows[strings.Count(records, "\n")-1:]
			}
			want := last("b,\n")
			if len(want) != 1 {
				t.Fatalf("%s gives %q", call, want)
			}
			same(t, "the last rows of "+call+" with "+frame, last(before+"b,\n"), want)
		}
	}
}
