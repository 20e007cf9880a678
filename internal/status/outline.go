package status

import (
	"time"

	"github.com/riffle/riffle/internal/dataflow"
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
		for _, chain := range stage.Chains {
			root := chain.Nodes[0]
			if root.Scan != nil && graph.Inputs[root.Scan.Input].Name != "" {
				steps = append(steps, "read "+graph.Inputs[root.Scan.Input].Name)
			}
			for _, n := range chain.Nodes {
				if n.Text != "" {
					steps = append(steps, n.Text)
				}
			}
			o.Ranked = root.Kind == "top"
		}
		o.Steps = append(o.Steps, steps)
	}
	return o
}
