// Package dataflow makes a compiled plan ready to run.
package dataflow

import (
	"time"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Graph is a job that is ready to run.
type Graph struct {
	Name              string
	Lanes, Partitions int
	// Replicas is 0 if the job leaves it to the server.
	Replicas int
	OnError  plan.OnError
	Inputs   []*Input
	// Stages has one for each reduce step.
	Stages []*Stage
	Output Output
	// Windows has the scheme of each window step.
	Windows []*windows.Scheme
	// Counters are the counters' names.
	Counters []string
	// Comparisons describe the places that order values, for the warning about mixed kinds.
	Comparisons []string
	// SharedNeeds are the fields that the job reads after a join, and that one side or the other should have.
	SharedNeeds [][2]InputNeed
	// Assets are what was built from the files that the job names, and then the declarations of its extensions. See Files.
	Assets [][]byte
	// Lacking describes the extensions of a stored job that this program lacks. With any, the plan must not be run.
	Lacking []string
	// Fingerprint is equal for job files that differ only in layout and comments.
	Fingerprint string
}

// Input is one kind of records, and what is done to them before the first shuffle.
type Input struct {
	// Name is empty for a job with `input`.
	Name string
	// Format is empty if it goes by the file's extension.
	Format  format.Name
	Options format.Options
	Time    EventTime
	Live    plan.Live
	Chain   *Chain
}

// InputNeed is a need of the input that has the projection.
type InputNeed struct {
	Projection *record.Projection
	Need       record.Need
}

// EventTime says how a record gets its time.
type EventTime struct {
	// Slot receives it. It is record.NoSlot if no step asks for it.
	Slot record.Slot
	// Value is nil if the job names no time.
	Value  expr.Eval
	Source string
	Parser *times.Parser
	// Required is set if a record cannot do without one.
	Required bool
}

// Stage is one reduce step and the map steps that follow it.
type Stage struct {
	Reducer reducers.Reducer
	// In is what the reducer's entries are keyed within, and Out where Chain finds that.
	In, Out reducers.Within
	// Row is the shape of what the reducer emits, to show in rejects.
	Row   record.Shape
	Chain *Chain
}

// Chain is map steps that run in one task, and where their rows go.
type Chain struct {
	Slots int
	Run   steps.Run
	// Feeds combines the rows for the next stage. If it is nil, they are results.
	Feeds  reducers.Reducer
	Result Result
	// Comparisons are those of the plan that this chain makes.
	Comparisons []Comparison
	// Steps describes the steps, the reduce step that it feeds included.
	Steps []string
}

// Result says how a chain's rows become results.
type Result struct {
	Shape record.Shape
	// Order is what rows are ordered by, ahead of the key that they came with.
	Order reducers.Within
	// Output has the output's name, or is record.NoSlot.
	Output record.Slot
}

// Comparison has two slots that become true, and stay so, once a number and text were compared.
type Comparison struct {
	Index              int
	SawNumber, SawText record.Slot
}

// Output describes the results.
type Output struct {
	Keep      time.Duration
	Root, Row string
	// Columns is nil unless every row has the same fields.
	Columns []string
	// Labelled is set if rows start with `partition` or `bin`.
	Labelled bool
	// Names are the outputs that are known beforehand.
	Names []string
	// Windowed is set if the results of reduce steps come window by window.
	Windowed bool
}

// Input returns the index of the input with the given name. A job with one input takes no name too.
func (p *Graph) Input(name string) (int, bool) {
	for i, in := range p.Inputs {
		if in.Name == name || name == "" && len(p.Inputs) == 1 {
			return i, true
		}
	}
	return 0, false
}

// InputNames returns the names under `inputs`.
func (p *Graph) InputNames() []string {
	var names []string
	for _, in := range p.Inputs {
		if in.Name != "" {
			names = append(names, in.Name)
		}
	}
	return names
}

// WaitsForMarker reports whether some reduce step has no window, and so emits live results only at a marker.
func (p *Graph) WaitsForMarker() bool {
	for _, stage := range p.Stages {
		if !stage.In.Windowed() {
			return true
		}
	}
	return false
}

// Edges returns the stages that read each stage's rows.
func (p *Graph) Edges() (edges wire.Edges) {
	for stage := range len(p.Stages) + 1 {
		edges = append(edges, []int{stage + 1})
	}
	return edges
}
