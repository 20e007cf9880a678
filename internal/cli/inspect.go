package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/topology"
	"github.com/riffle/riffle/internal/wire"
)

// jobStatus is one job as `riffle status --json` prints it.
type jobStatus struct {
	Name string `json:"name"`
	// Failure is why the job has stopped, and Why what it is waiting for.
	Failure      string          `json:"failure,omitempty"`
	Why          string          `json:"why"`
	Live         wire.Summary    `json:"live"`
	OpenBatches  []wire.Progress `json:"open_batches"`
	WorkingBytes uint64          `json:"working_bytes"`
	Tasks        []taskStatus    `json:"tasks"`

	plan *topology.Plan
	// trouble is why some node cannot get on.
	trouble string
}

type taskStatus struct {
	Task string `json:"task"`
	// Node is empty if no node has the task.
	Node string `json:"node"`
	// Backlog counts the messages that a lane has not committed.
	Backlog   uint64     `json:"backlog"`
	Watermark *time.Time `json:"watermark"`
	Idle      bool       `json:"idle"`

	lane bool
}

func inspect(ctx context.Context, store broker.Store, plan *topology.Plan) (s *jobStatus, err error) {
	s = &jobStatus{Name: store.Name, Failure: store.Failure, Live: wire.Summary{Counters: []byte("{}")}, OpenBatches: []wire.Progress{}, plan: plan, trouble: store.Trouble(ctx)}
	if s.WorkingBytes, err = store.WorkingBytes(ctx); err != nil {
		return nil, err
	}
	owners, err := node.Owners(ctx, store)
	if err != nil {
		return nil, err
	}
	job := &task.Job{Deployment: store.Deployment, Plan: plan}
	for _, t := range store.Tasks() {
		last := job.Origin(t)
		m, err := store.LastCommit(ctx, t)
		if m != nil {
			last, err = job.DecodeCommit(m.Data)
		}
		if err == nil {
			err = s.add(ctx, store, last, taskStatus{Task: job.Describe(t), Node: owners[t], lane: t.Stage == 0})
		}
		if err != nil {
			return nil, err
		}
	}
	s.Why = s.whyNoLiveResult()
	return s, nil
}

func (s *jobStatus) add(ctx context.Context, store broker.Store, last *wire.Commit, t taskStatus) (err error) {
	if last.Watermark != record.Earliest {
		t.Watermark = new(last.Watermark.UTC())
	}
	switch lane := last.Task.Index; {
	case t.lane && lane < store.Lanes:
		t.Backlog, err = store.Backlog(ctx, store.InputStream(), last.Position, store.LaneFilter(lane)...)
	case t.lane && s.Failure == "":
		source := store.Sources[lane-store.Lanes]
		t.Backlog, err = store.Backlog(ctx, source.Stream, last.Lane.Source, source.Subject)
	case last.Account != nil:
		s.OpenBatches = append(s.OpenBatches, last.Account.Open...)
		err = json.Unmarshal(last.Account.Live, &s.Live)
	}
	t.Idle = t.lane && last.Lane.Clock.Idle
	s.Tasks = append(s.Tasks, t)
	return err
}

// whyStuck returns what keeps the whole job from its results, if anything.
func (s *jobStatus) whyStuck() string {
	if s.Failure != "" {
		return "the job has stopped: " + s.Failure
	}
	if s.trouble != "" {
		return s.trouble
	}
	if i := slices.IndexFunc(s.Tasks, func(t taskStatus) bool { return t.Node == "" }); i >= 0 {
		if s.Tasks[i].lane {
			return "no mapnode is working on " + s.Tasks[i].Task
		}
		return "no reducenode is working on " + s.Tasks[i].Task
	}
	return ""
}

func (s *jobStatus) slowestLane() taskStatus {
	return slices.MaxFunc(s.Tasks, func(a, b taskStatus) int { return cmp.Compare(a.Backlog, b.Backlog) })
}

func (s *jobStatus) whyNoLiveResult() string {
	// A lane commits five times a second, so a small backlog is no sign of anything.
	const manyMessages = 100_000
	var holder *taskStatus
	for i, t := range s.Tasks {
		if t.lane && !t.Idle && t.Watermark != nil && (holder == nil || t.Watermark.Before(*holder.Watermark)) {
			holder = &s.Tasks[i]
		}
	}
	switch slowest := s.slowestLane(); {
	case s.whyStuck() != "":
		return s.whyStuck()
	case slowest.Backlog > manyMessages:
		return fmt.Sprintf("%s has %s to read", slowest.Task, plural(slowest.Backlog, "message"))
	case s.Live.Read == 0:
		return "no live record has come"
	case s.plan.WaitsForMarker():
		return fmt.Sprintf("a reduce step has no window, so live results wait for a marker on riffle.%s.end", s.Name)
	case len(s.plan.Stages) == 0:
		return "live results go out as records come"
	case holder != nil:
		return fmt.Sprintf("%s holds the watermark at %s; a window closes when that passes its end", holder.Task, holder.Watermark.Format(time.RFC3339))
	}
	return "all lanes are idle, so open windows close by the clock"
}

func (s *jobStatus) whyNoBatch(batch wire.Batch) string {
	i := slices.IndexFunc(s.OpenBatches, func(p wire.Progress) bool { return p.Batch == batch })
	switch slowest := s.slowestLane(); {
	case s.whyStuck() != "":
		return s.whyStuck()
	case slowest.Backlog > 0:
		return "the job has input to read"
	case i < 0:
		return fmt.Sprintf("the job has not heard of the batch %s, or has forgotten it with its results", batch)
	}
	return describeBatch(&s.OpenBatches[i])
}

func describeBatch(p *wire.Progress) string {
	for part := 1; part <= max(p.Of, 1); part++ {
		switch {
		case slices.Contains(p.Marked, part):
		case p.Of > 1:
			return fmt.Sprintf("part %d/%d of the batch %s has not ended", part, p.Of, p.Batch)
		default:
			return fmt.Sprintf("the batch %s has had no marker yet", p.Batch)
		}
	}
	return fmt.Sprintf("the batch %s has its markers, and is being reduced or lacks a numbered message", p.Batch)
}
