package dataflow

import (
	"slices"

	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/steps"
)

// Buckets returns the names of the KV buckets that the job's lookups read, in order.
func (g *Graph) Buckets() []string { return bucketsOf(g.Program.Stages) }

// BucketsOf is Buckets for the tasks of one stage, which may be the publisher's.
func (g *Graph) BucketsOf(stage int) []string {
	if stage >= len(g.Program.Stages) {
		return nil
	}
	return bucketsOf(g.Program.Stages[stage : stage+1])
}

func bucketsOf(stages []program.Stage) (names []string) {
	for _, stage := range stages {
		for _, chain := range stage.Chains {
			for i := range chain.Nodes {
				if name, reads := steps.BucketOf(&chain.Nodes[i]); reads {
					names = append(names, name)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
