package task_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

func TestAllPartitionsShareTheValuesOfOneGroup(t *testing.T) {
	var lines strings.Builder
	for n := range 10_000 {
		fmt.Fprintf(&lines, "{\"k\":1,\"id\":\"u%d\"}\n", n)
	}
	for by, partitions := range map[string]int{"[]": 2, "[k]": 8} {
		job := newJob("steps: [{aggregate: {by: "+by+", values: {n: count_distinct(id)}}}]", 1, partitions)
		job.Limits.CombineBytes = 1 << 30
		lane := task.NewLane(job, job.Origin(wire.Task{}))
		if err := lane.Read(&batchOf(lines.String())[0]); err != nil {
			t.Fatal(err)
		}
		sent := make([]int64, partitions)
		for _, send := range lane.Step().Sends {
			if send.Cargo == wire.Rows {
				sent[send.Partition] += send.Bytes
			}
		}
		if 4*slices.Max(sent) >= 5*slices.Min(sent) {
			t.Errorf("by %s, the partitions get %v bytes", by, sent)
		}
	}
}
