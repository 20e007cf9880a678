package status

import (
	"fmt"
	"slices"
	"strings"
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
	publisher := j.Deployment.Publisher().Stage
	for number := range publisher + 1 {
		s := j.newStage(number)
		for _, t := range j.Stage(number) {
			s.Tasks, s.Records, s.LagSeconds = s.Tasks+1, s.Records+t.Records, max(s.LagSeconds, t.LagSeconds)
			if t.Node == "" {
				s.Unowned++
			}
			// Lanes share their input out, and all partitions read the same commits.
			if t.IsLane() {
				s.Backlog += t.Backlog
			} else {
				s.Backlog = max(s.Backlog, t.Backlog)
			}
		}
		if number == publisher {
			j.countRows(&s)
		}
		s.State, s.Why = j.explainStage(&s)
		j.Stages = append(j.Stages, s)
	}
	for _, o := range j.Outputs {
		j.Stages = append(j.Stages, j.outputStage(&o, &j.Stages[publisher]))
	}
	j.blameTrouble()
	for _, s := range j.Stages {
		j.LagSeconds = max(j.LagSeconds, s.LagSeconds)
	}
}

func (j *Job) newStage(number int) Stage {
	s := Stage{Number: number, Kind: ReduceStage, Name: fmt.Sprint("reduce ", number), From: []int{}, Steps: []string{}, Branches: []Branch{}, BacklogUnit: "commit"}
	switch number {
	case 0:
		s.Kind, s.Name, s.BacklogUnit = MapStage, "map", "message"
	case j.Deployment.Publisher().Stage:
		s.Kind, s.Name = PublishStage, "publish"
	}
	for from := range j.edges {
		if j.edges.Has(from, number) {
			s.From = append(s.From, from)
		}
	}
	if number < len(j.Outline.stages) {
		s.Steps, s.Branches = append(s.Steps, j.Outline.Steps[number]...), j.Outline.stages[number].branches
	}
	return s
}

// countRows gives the publisher's backlog in rows, unless it has only other work.
func (j *Job) countRows(s *Stage) {
	s.Records = max(j.Totals.Results-int64(j.WaitingRows), 0)
	if j.WaitingRows > 0 || s.Backlog == 0 {
		s.Backlog, s.BacklogUnit = j.WaitingRows, "row"
	}
}

func (j *Job) explainStage(s *Stage) (State, string) {
	tasks := j.Stage(s.Number)
	switch unowned := slices.IndexFunc(tasks, func(t Task) bool { return t.Node == "" }); {
	case j.Failure != "":
		return Failed, "the job has stopped"
	case unowned >= 0:
		return Stuck, j.whyUnowned(&tasks[unowned])
	case s.Kind == MapStage && (j.Deployment.Ending || j.Deployment.Backfilling):
		return Stuck, "it reads no input until the job's deploy has finished"
	case s.LagSeconds >= behindAfter.Seconds(), s.Kind == PublishStage && j.publisherIsBusy():
		return stateOf(s.LagSeconds), j.describeBacklog(s.Number)
	case s.Kind == PublishStage:
		return Running, "it keeps up"
	}
	if why, _ := j.whyNoRows(s.Number); why != "" {
		return Running, why
	}
	inherited := j.inherits() && slices.ContainsFunc(tasks, func(t Task) bool { return t.StateBytes > 0 })
	if s.Number < len(j.Outline.stages) && j.Outline.Update == 0 && (inherited || slices.ContainsFunc(s.From, func(from int) bool { return j.intakeOf(from).sent })) {
		if waitsFor := j.Outline.stages[s.Number].waitsFor; waitsFor != "" {
			return Waiting, "its rows wait for " + waitsFor
		}
	}
	return Running, "it keeps up"
}

func stateOf(lagSeconds float64) State {
	if lagSeconds >= behindAfter.Seconds() {
		return Behind
	}
	return Running
}

func (j *Job) outputStage(o *Output, publisher *Stage) Stage {
	s := Stage{Number: len(j.Stages), Kind: OutputStage, Name: o.Name(), From: []int{publisher.Number}, Steps: []string{}, Branches: []Branch{},
		Tasks: 1, Unowned: publisher.Unowned, Backlog: o.Backlog, BacklogUnit: "message", LagSeconds: o.LagSeconds, State: stateOf(o.LagSeconds), Why: o.Describe()}
	if publisher.State == Stuck || publisher.State == Failed {
		s.State, s.Why = publisher.State, publisher.Why
	}
	return s
}

// blameTrouble marks the stage that a node's complaint is about as stuck. One that names none, as of full storage, is about all.
func (j *Job) blameTrouble() {
	if j.Trouble == "" || j.Failure != "" {
		return
	}
	who, _, _ := strings.Cut(j.Trouble, " is held up: ")
	blamed := slices.IndexFunc(j.Stages, func(s Stage) bool {
		if s.Kind == OutputStage {
			return strings.HasSuffix(who, s.Name)
		}
		return slices.ContainsFunc(j.Stage(s.Number), func(t Task) bool { return t.Task == who })
	})
	for i := range j.Stages {
		if i == blamed || blamed < 0 {
			j.Stages[i].State, j.Stages[i].Why = Stuck, j.Trouble
		}
	}
}
