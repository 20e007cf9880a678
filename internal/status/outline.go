package status

import (
	"slices"
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/program"
	"github.com/riffle/riffle/internal/record"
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

	// stages has those before the publisher, as Steps does.
	stages []stageOutline
	inputs []inputOutline

	waitsForMarker bool
	// needsWatermark is set if some rows wait for one, and emitsAtOnce if some do not. followsTime is set if any move of it may release some.
	needsWatermark, emitsAtOnce, followsTime bool
	// fillsWindows is set if windows with no records may have rows.
	fillsWindows bool
	// retimesArrivals is set if a `time` step after a reduce step is held to a watermark that goes by when records were stored.
	retimesArrivals bool
	// schedule has only the windows whose ends rows wait for.
	schedule dataflow.Schedule
	// tables has the steps with keyed tables, and no counts.
	tables []Held
}

type stageOutline struct {
	// kind is that of its reduce step.
	kind     string
	branches []Branch
	// gates has those of each chain.
	gates []dataflow.Gates
	// scheme has the windows whose ends its reduce step waits for, or is nil. waitsFor is what releases its live rows, unless nothing need.
	scheme   *windows.Scheme
	waitsFor string
	// lag is how long it holds its rows back for a match. holdsBack is set if the watermark that it passes on may be behind the one that it has.
	lag       record.Instant
	holdsBack bool
}

type inputOutline struct {
	name        string
	delay, idle time.Duration
}

func outlineOf(graph *dataflow.Graph) *Outline {
	o := &Outline{Update: graph.Output.Update, waitsForMarker: graph.WaitsForMarker(), schedule: graph.Schedule,
		needsWatermark: graph.NeedsWatermark(), emitsAtOnce: graph.EmitsAtOnce()}
	for i := range graph.Program.Stages {
		o.addSteps(graph, &graph.Program.Stages[i])
	}
	for _, in := range graph.Inputs {
		o.inputs = append(o.inputs, inputOutline{in.Name, in.Live.Delay, in.Live.Idle})
		o.stages[0].gates = append(o.stages[0].gates, in.Chain.Gates)
	}
	for i, stage := range graph.Stages {
		o.addReducer(i+1, stage)
	}
	o.schedule.Windows = slices.DeleteFunc(slices.Clone(graph.Windows), func(scheme *windows.Scheme) bool { return onlyDivides(graph, scheme) })
	return o
}

// onlyDivides reports whether steps work within some windows, and none of them waits for their end.
func onlyDivides(graph *dataflow.Graph, scheme *windows.Scheme) bool {
	within := slices.DeleteFunc(slices.Clone(graph.Stages), func(s *dataflow.Stage) bool { return !s.Window().Windowed() || s.Window().Scheme != scheme })
	return len(within) > 0 && !slices.ContainsFunc(within, (*dataflow.Stage).WaitsForWindow)
}

func (o *Outline) addSteps(graph *dataflow.Graph, stage *program.Stage) {
	var steps []string
	var outline stageOutline
	for _, chain := range stage.Chains {
		root, branch := chain.Nodes[0], branchOf(stage, &chain, 0)
		if root.Scan != nil && graph.Inputs[root.Scan.Input].Name != "" {
			branch.Input = graph.Inputs[root.Scan.Input].Name
			steps = append(steps, "read "+branch.Input)
		}
		for _, n := range chain.Nodes {
			if n.Text != "" {
				steps = append(steps, n.Text)
			}
			o.retimesArrivals = o.retimesArrivals || n.Args.Has(plan.MayBeLate)
		}
		outline.kind, outline.branches, o.Ranked = root.Kind, append(outline.branches, branch), root.Kind == "top"
	}
	o.Steps, o.stages = append(o.Steps, steps), append(o.stages, outline)
}

func (o *Outline) addReducer(number int, stage *dataflow.Stage) {
	outline := &o.stages[number]
	outline.gates = []dataflow.Gates{stage.Chain.Gates}
	if stage.HasTable || stage.Updates != nil {
		o.tables = append(o.tables, Held{Stage: number, Step: outline.kind, Unbounded: stage.Unbounded})
	}
	byTime := stage.Sequence != nil && stage.Sequence.Pace == windows.ByTime
	if stage.WaitsForWindow() {
		outline.scheme = stage.Window().Scheme
	}
	if byTime && stage.Sequence.Lag != ops.Forever {
		outline.lag = stage.Sequence.Lag
	}
	outline.holdsBack = stage.Chain.Retimes || stage.Sequence != nil && stage.Sequence.Lag != 0
	_, fills := stage.Reducer.(*ops.EmptyWindows)
	o.followsTime, o.fillsWindows = o.followsTime || byTime, o.fillsWindows || fills
	switch {
	case stage.WaitsForMarker():
		outline.waitsFor = "a marker"
	case stage.WaitsForWindow():
		outline.waitsFor = "their window's end"
	case byTime:
		outline.waitsFor = "the watermark"
	}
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
