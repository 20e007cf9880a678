package status

import (
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/windows"
)

// Outline is what watchers keep of a plan, whose lookup tables may be large.
type Outline struct {
	// Steps describes the steps of each stage before the publisher. It is nil if this program
	// cannot load the job.
	Steps [][]string
	// Ranked is set if the last reduce step is `top`.
	Ranked bool
	// Update is how often the changes of the job's table go out, or 0 if it has none.
	Update time.Duration

	// branches has those of each stage before the publisher.
	branches       [][]Branch
	waitsForMarker bool
	// needsWatermark is set if some rows wait for one, and emitsAtOnce if some do not. followsTime is set if any move of it may release some.
	needsWatermark, emitsAtOnce, followsTime bool
	windows                                  []*windows.Scheme
	// tables has the steps with keyed tables, and no counts.
	tables []Held
}

func outlineOf(graph *dataflow.Graph) *Outline {
	o := &Outline{Update: graph.Output.Update, waitsForMarker: graph.WaitsForMarker(), windows: graph.Windows, needsWatermark: graph.NeedsWatermark(), emitsAtOnce: graph.EmitsAtOnce()}
	for i, stage := range graph.Stages {
		if stage.HasTable || stage.Updates != nil {
			o.tables = append(o.tables, Held{Stage: i + 1, Step: graph.Program.Stages[i+1].Chains[0].Nodes[0].Kind, Unbounded: stage.Unbounded})
		}
		o.followsTime = o.followsTime || stage.Sequence != nil && stage.Sequence.Pace == windows.ByTime
	}
	for _, stage := range graph.Program.Stages {
		var steps []string
		var branches []Branch
		for _, chain := range stage.Chains {
			root := chain.Nodes[0]
			branch := branchOf(&stage, &chain, 0)
			if root.Scan != nil && graph.Inputs[root.Scan.Input].Name != "" {
				branch.Input = graph.Inputs[root.Scan.Input].Name
				steps = append(steps, "read "+branch.Input)
			}
			branches = append(branches, branch)
			for _, n := range chain.Nodes {
				if n.Text != "" {
					steps = append(steps, n.Text)
				}
			}
			o.Ranked = root.Kind == "top"
		}
		o.Steps, o.branches = append(o.Steps, steps), append(o.branches, branches)
	}
	return o
}

// branchOf returns the branch that starts at a node.
func branchOf(stage *program.Stage, chain *program.Chain, node int) Branch {
	b, readers := Branch{Steps: []string{}}, chain.Readers()
	for ; ; node = readers[node][0] {
		if text := chain.Nodes[node].Text; text != "" {
			b.Steps = append(b.Steps, text)
		}
		if len(readers[node]) != 1 {
			break
		}
	}
	for _, next := range readers[node] {
		b.Branches = append(b.Branches, branchOf(stage, chain, next))
	}
	if b.Branches == nil {
		b.To = stage.Readers[chain.Edges[node]]
	}
	return b
}
