package status

import (
	"fmt"
	"slices"
)

// StageKind says what a stage does.
type StageKind string

// The kinds of stage, in the order in which a job has them.
const (
	MapStage     StageKind = "map"
	ReduceStage  StageKind = "reduce"
	PublishStage StageKind = "publish"
	// OutputStage is a bucket or a subject. The publisher's node runs it.
	OutputStage StageKind = "output"
)

// Waiting is the state of a stage that keeps up, and whose rows wait for a window's end or a marker. No job has it.
const Waiting State = "waiting"

// Stage is one vertex of the plan's graph.
type Stage struct {
	// Number is its index in the job's stages.
	Number int       `json:"stage"`
	Kind   StageKind `json:"kind"`
	// Name is as `riffle check` has it: "map", "reduce 1" or "publish". An output's names its bucket or subject.
	Name string `json:"name"`
	// From has the stages that send it rows, which all have lower numbers.
	From []int `json:"from"`
	// Steps describes all of its steps in order, and Branches shows how they connect: the map stage has one for each
	// input, and a reduce stage has one. Both are empty for other stages, and if this program cannot load the job.
	Steps    []string `json:"steps"`
	Branches []Branch `json:"branches"`
	// Tasks counts its tasks, and Unowned those that no node has.
	Tasks   int `json:"tasks"`
	Unowned int `json:"unowned"`
	// Records counts what the lanes have read, the rows that a reduce step has emitted, or the results that have been published.
	// It is 0 for an output.
	Records int64 `json:"records"`
	// Backlog counts what it has yet to take, in BacklogUnit: "message", "commit" or "row". LagSeconds is the age of the oldest.
	Backlog     uint64  `json:"backlog"`
	BacklogUnit string  `json:"backlog_unit"`
	LagSeconds  float64 `json:"lag_seconds"`
	// State is Running, Waiting, Behind, Stuck or Failed, and Why says more in a few words.
	State State  `json:"state"`
	Why   string `json:"why"`
}

// Branch is some steps in a row. It either forks or sends its rows to a stage.
type Branch struct {
	// Input names the input whose records start here, in a job with `inputs`.
	Input    string   `json:"input,omitempty"`
	Steps    []string `json:"steps"`
	Branches []Branch `json:"branches,omitempty"`
	// To is the stage that takes its rows, or 0 if it forks.
	To int `json:"to,omitempty"`
}

// sumUpStages needs all else to have been read.
func (j *Job) sumUpStages() {
	for number := range j.Deployment.Stages + 2 {
		s := Stage{Number: number, Kind: ReduceStage, Name: fmt.Sprint("reduce ", number), From: []int{}, Steps: []string{}, Branches: []Branch{}, BacklogUnit: "commit", State: Running}
		switch number {
		case 0:
			s.Kind, s.Name, s.BacklogUnit = MapStage, "map", "message"
		case j.Deployment.Stages + 1:
			s.Kind, s.Name = PublishStage, "publish"
		}
		for from, readers := range j.Deployment.Edges {
			if slices.Contains(readers, number) {
				s.From = append(s.From, from)
			}
		}
		if number < len(j.Outline.Steps) {
			s.Steps, s.Branches = append(s.Steps, j.Outline.Steps[number]...), j.Outline.branches[number]
		}
		for _, t := range j.Stage(number) {
			s.Tasks, s.Records, s.Backlog, s.LagSeconds = s.Tasks+1, s.Records+t.Records, s.Backlog+t.Backlog, max(s.LagSeconds, t.LagSeconds)
			if t.Node == "" {
				s.Unowned, s.State = s.Unowned+1, Stuck
			}
		}
		j.Stages, j.LagSeconds = append(j.Stages, s), max(j.LagSeconds, s.LagSeconds)
	}
	publisher := j.Stages[len(j.Stages)-1]
	for _, o := range j.Outputs {
		j.Stages = append(j.Stages, Stage{Number: len(j.Stages), Kind: OutputStage, Name: o.Name(), From: []int{publisher.Number}, Steps: []string{}, Branches: []Branch{},
			Tasks: 1, Unowned: publisher.Unowned, Backlog: o.Backlog, BacklogUnit: "message", LagSeconds: o.LagSeconds, State: publisher.State})
		j.LagSeconds = max(j.LagSeconds, o.LagSeconds)
	}
}
