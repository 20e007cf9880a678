// Package status finds out what deployed jobs are doing, and what they wait for.
//
// It goes by what NATS stores, so any process gets the same answer, with or without nodes. It
// stores nothing and creates no consumer.
package status

import (
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// State sums up a job in a word.
type State string

// The states.
const (
	Running State = "running"
	// Behind is a job with a stage whose backlog has waited for long.
	Behind State = "behind"
	// Stuck is a job that goes on once it has a node, or room, or whatever else it lacks.
	Stuck State = "stuck"
	// Failed is a job that has stopped.
	Failed State = "failed"
	// Unknown is a job that could not be read. It has only its Name and Why.
	Unknown State = "unknown"
)

// Job is one job, as `riffle status --json` prints it.
type Job struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Failure is why the job has stopped, and Why what it is waiting for.
	Failure string `json:"failure,omitempty"`
	Why     string `json:"why"`
	// LagSeconds is the longest lag of any stage.
	LagSeconds float64 `json:"lag_seconds"`
	// Dropped tells of the last time that `riffle serve` dropped publishes which asked for no ack. Why repeats it.
	Dropped string `json:"dropped,omitempty"`
	// Totals count live traffic and batches alike.
	Totals      wire.Totals     `json:"totals"`
	Live        wire.Summary    `json:"live"`
	OpenBatches []wire.Progress `json:"open_batches"`
	// Gaps counts the places where lanes have gone past lost input, and MissedMessages what those lacked, where that is known.
	Gaps           uint64 `json:"gaps"`
	MissedMessages uint64 `json:"missed_messages"`
	// AbortedBatches are the last that did not fit or were aborted by hand.
	AbortedBatches wire.Aborts `json:"aborted_batches,omitempty"`
	// StateBytes is as of each task's last checkpoint.
	StateBytes int64 `json:"state_bytes"`
	// Held has what each step that remembers keeps, as of its tasks' last commits.
	Held         []Held `json:"held,omitempty"`
	InputBytes   uint64 `json:"input_bytes"`
	WorkingBytes uint64 `json:"working_bytes"`
	Nodes        []Node `json:"nodes"`
	Tasks        []Task `json:"tasks"`
	// Stages is the plan's graph: the lanes, each reduce step, the publisher and then each of Outputs.
	Stages []Stage `json:"stages"`
	// Late is nil unless live records have come late.
	Late *Late `json:"late,omitempty"`
	// Departed has the nodes that have lately gone, the latest first.
	Departed []Departure `json:"departed,omitempty"`
	// Outputs are the bucket and the subject that results go to.
	Outputs []Output `json:"outputs,omitempty"`
	// Senders are those for which windows stay open.
	Senders []Sender `json:"senders,omitempty"`
	// CrowdedLanes have lately had more senders than they keep track of.
	CrowdedLanes []int `json:"crowded_lanes,omitempty"`

	// Trouble is why some node cannot get on.
	Trouble string `json:"-"`
	// Deployment and Outline are nil if the state is Unknown.
	Deployment *wire.Deployment `json:"-"`
	Outline    *Outline         `json:"-"`

	// now is the server's time.
	now   record.Instant
	edges wire.Edges
	// WaitingRows counts the live rows that wait for the publisher.
	WaitingRows uint64 `json:"-"`
}

// Held is what one reduce step keeps in keyed tables.
type Held struct {
	Stage int    `json:"stage"`
	Step  string `json:"step"`
	Keys  int64  `json:"keys"`
	Bytes int64  `json:"bytes"`
	// Unbounded says how that grows for good, if it does.
	Unbounded string `json:"unbounded,omitempty"`
}

// Node is a node that is running.
type Node struct {
	Name    string `json:"name"`
	Maps    bool   `json:"maps"`
	Reduces bool   `json:"reduces"`
	// Tasks counts those of the job that it holds.
	Tasks int `json:"tasks"`

	// awaits is set if it could run the job once that is migrated.
	loaded, awaits bool
	// lacks names the Go code that the job needs and the node does not have.
	lacks string
}

// Sender is a sender of live traffic that has not said goodbye.
type Sender struct {
	Name string `json:"name"`
	Lane int    `json:"lane"`
	// WaitedFor is set once it has missed its heartbeats. Its lane waits until HoldSeconds after it was last heard.
	WaitedFor     bool      `json:"waited_for"`
	SilentSeconds float64   `json:"silent_seconds"`
	HoldSeconds   float64   `json:"hold_seconds"`
	Until         time.Time `json:"until"`
}

// Task is one task, as of its last commit.
type Task struct {
	Task string `json:"task"`
	// Node is empty if no node has the task.
	Node string `json:"node"`
	// Records counts what a lane has read, or the rows that a partition has emitted.
	Records int64 `json:"records"`
	// Backlog counts the messages that a lane has not committed, or the commits that another task has not read.
	// LagSeconds is the age of the oldest.
	Backlog    uint64     `json:"backlog"`
	LagSeconds float64    `json:"lag_seconds"`
	Watermark  *time.Time `json:"watermark"`
	Idle       bool       `json:"idle"`
	StateBytes int64      `json:"state_bytes"`

	ID wire.Task `json:"-"`

	// last is at sequence in the log. live is its LiveTotals, and never nil.
	last     *wire.Commit
	sequence wire.Sequence
	live     *wire.LiveTotals
	// reading is how far a reader has come, and reported is set if some node has said.
	reading  wire.Reading
	reported bool
}

// IsLane reports whether t is a map task.
func (t *Task) IsLane() bool { return t.ID.Stage == 0 }

// Stage returns the tasks of one stage.
func (j *Job) Stage(stage int) []Task {
	var first int
	for before := range stage {
		first += j.Deployment.Width(before)
	}
	return j.Tasks[first : first+j.Deployment.Width(stage)]
}

// task returns nil if the job has no such task.
func (j *Job) task(id wire.Task) *Task {
	if !j.Deployment.Has(id) {
		return nil
	}
	return &j.Stage(id.Stage)[id.Index]
}

func (j *Job) publisher() *Task { return j.task(j.Deployment.Publisher()) }

// Kind names the work that n takes.
func (n *Node) Kind() string {
	switch {
	case n.Maps && n.Reduces:
		return "map and reduce node"
	case n.Maps:
		return "mapnode"
	}
	return "reducenode"
}
