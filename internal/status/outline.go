package status

import (
	"slices"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/windows"
)

// Outline is what watchers keep of a plan, whose lookup tables may be large.
type Outline struct {
	// Steps describes the steps of each stage before the publisher. It is nil if this program
	// cannot load the job.
	Steps [][]string
	// Ranked is set if the last reduce step is `top`.
	Ranked bool

	waitsForMarker bool
	windows        []*windows.Scheme
}

func outlineOf(graph *dataflow.Graph) *Outline {
	o := &Outline{Steps: make([][]string, 1), waitsForMarker: graph.WaitsForMarker(), windows: graph.Windows}
	for _, in := range graph.Inputs {
		if in.Name != "" {
			o.Steps[0] = append(o.Steps[0], "read "+in.Name)
		}
		o.Steps[0] = append(o.Steps[0], in.Chain.Steps...)
	}
	for _, stage := range graph.Stages {
		o.Steps = append(o.Steps, slices.Clone(stage.Chain.Steps))
		_, o.Ranked = stage.Reducer.(*reducers.Top)
	}
	return o
}
