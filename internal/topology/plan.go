// Package topology checks a job file and turns it into a plan of stages.
//
// Load reports all of a job's mistakes together, each at its line and column. A Plan is immutable,
// has every name resolved to a slot, and is the same wherever the same job is loaded. The only
// I/O is through the Files that the caller gives.
package topology

import (
	"time"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/reducers"
	"github.com/riffle/riffle/internal/steps"
	"github.com/riffle/riffle/internal/times"
	"github.com/riffle/riffle/internal/windows"
)

// OnError says what a bad record does to its job.
type OnError string

// The values of on_error.
const (
	Reject OnError = "reject"
	Skip   OnError = "skip"
	Fail   OnError = "fail"
)

// DefaultOutput names the one output of a job with no `partition` or `bin`.
const DefaultOutput = "all"

// Plan is a checked job.
type Plan struct {
	Name              string
	Lanes, Partitions int
	// Replicas is 0 if the job leaves it to the server.
	Replicas int
	OnError  OnError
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
	Tests   []Test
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
	Live    Live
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

// Live is the settings of an input that matter only to live traffic.
type Live struct {
	Subjects []string
	Stream   string
	// StartNew and StartAt say where to begin in the stream. With neither, it is read whole.
	StartNew bool
	StartAt  time.Time
	Delay    time.Duration
	// Idle may be windows.Never.
	Idle time.Duration
	// SkipsGaps is set if the job goes on where the stream has dropped unread messages.
	SkipsGaps bool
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
func (p *Plan) Input(name string) (int, bool) {
	for i, in := range p.Inputs {
		if in.Name == name || name == "" && len(p.Inputs) == 1 {
			return i, true
		}
	}
	return 0, false
}

// InputNames returns the names under `inputs`.
func (p *Plan) InputNames() []string {
	var names []string
	for _, in := range p.Inputs {
		if in.Name != "" {
			names = append(names, in.Name)
		}
	}
	return names
}

// WaitsForMarker reports whether some reduce step has no window, and so emits live results only at a marker.
func (p *Plan) WaitsForMarker() bool {
	for _, stage := range p.Stages {
		if !stage.In.Windowed() {
			return true
		}
	}
	return false
}
