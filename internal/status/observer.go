package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Observer looks at jobs, and loads each one's plan once. It is not safe for concurrent use.
type Observer struct {
	conn *broker.Conn
	// outlines are by the job's name.
	outlines map[string]loaded
}

type loaded struct {
	id      string
	outline *Outline
}

// NewObserver returns an observer of the jobs on a server.
func NewObserver(conn *broker.Conn) *Observer { return &Observer{conn, map[string]loaded{}} }

// All returns every job, by name. One that cannot be read does not hide the others.
func (o *Observer) All(ctx context.Context) (jobs []*Job, err error) {
	names, err := o.conn.JobNames(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	names = slices.Compact(names)
	maps.DeleteFunc(o.outlines, func(name string, _ loaded) bool { return !slices.Contains(names, name) })
	for _, name := range names {
		job, err := o.Job(ctx, name)
		if err != nil {
			job = newJob(name)
			job.State, job.Why = Unknown, err.Error()
		}
		jobs = append(jobs, job)
	}
	return jobs, context.Cause(ctx)
}

func newJob(name string) *Job {
	return &Job{Name: name, Live: wire.Summary{Counters: []byte("{}")}, OpenBatches: []wire.Progress{}, Nodes: []Node{}, Tasks: []Task{}, Stages: []Stage{}}
}

// renewedAfter is how long after an outage nodes have reconnected and renewed their leases.
const renewedAfter = 1500 * time.Millisecond

// Job returns one job.
func (o *Observer) Job(ctx context.Context, name string) (*Job, error) {
	// Leases lapse while the server is away, and its return does not mean that their nodes have gone.
	if err := broker.Sleep(ctx, renewedAfter-o.conn.BackFor()); err != nil {
		return nil, err
	}
	store, err := o.conn.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	j := newJob(name)
	j.Deployment, j.Failure, j.Trouble = store.Deployment, store.Failure, store.Trouble(ctx)
	j.AbortedBatches = store.Aborted
	j.Outline, err = o.outline(ctx, store)
	if jobstore.IsUnloadable(err) {
		// A node stops such a job, if one runs.
		j.Trouble = cmp.Or(j.Trouble, "the stored job no longer loads: "+err.Error())
	} else if err != nil && !j.excuses(err) {
		return nil, err
	}
	for _, read := range []func(context.Context, broker.Store) error{j.readStorage, j.readCommits, j.readBacklogs, j.readOutputs, j.readLeases, j.readReaderBacklogs} {
		if err := read(ctx, store); err != nil && !j.excuses(err) {
			return nil, err
		}
	}
	j.sumUpLate()
	j.sumUpStages()
	j.State, j.Why = j.explain()
	j.Why += j.whyRowsLack()
	j.Dropped = store.Dropped
	if j.Dropped != "" {
		j.Why += "; " + j.Dropped
	}
	if captured := store.Captured(ctx); captured != "" {
		j.Why += "; " + captured
	}
	return j, nil
}

// excuses reports whether the status can do without what an error keeps from being read. What stops a job may do that.
func (j *Job) excuses(err error) bool {
	missing := errors.Is(err, broker.ErrNoStream)
	if missing {
		j.Trouble = cmp.Or(j.Trouble, "one of the job's streams is missing: "+err.Error())
	}
	return missing || j.Failure != ""
}

func (j *Job) readStorage(ctx context.Context, store broker.Store) (err error) {
	j.WorkingBytes, err = store.WorkingBytes(ctx)
	return err
}

func (o *Observer) outline(ctx context.Context, store broker.Store) (*Outline, error) {
	if known := o.outlines[store.Name]; known.id == store.ID {
		return known.outline, nil
	}
	outline := new(Outline)
	graph, err := migrate.Load(ctx, store)
	if err == nil {
		outline = outlineOf(graph)
	} else if !jobstore.IsUnfit(err) {
		return outline, err
	}
	o.outlines[store.Name] = loaded{store.ID, outline}
	return outline, nil
}

func (j *Job) readCommits(ctx context.Context, store broker.Store) error {
	job := &task.Job{Deployment: migrate.View(store).Deployment}
	j.Held, j.edges = slices.Clone(j.Outline.tables), job.Edges
	for _, id := range store.Tasks() {
		var last *wire.Commit
		m, err := store.LastCommit(ctx, id)
		if m != nil {
			last, err = job.DecodeCommit(m.Data)
		}
		if err != nil && !j.excuses(err) {
			return err
		}
		last = cmp.Or(last, job.Origin(id))
		t := Task{ID: id, Task: job.Describe(id), Records: last.Totals.Read, StateBytes: last.Recovery.StateBytes + last.Recovery.TableBytes, last: last}
		t.live, t.reading = cmp.Or(last.Live, new(wire.LiveTotals)), wire.Reading{Task: id, Position: last.Position, Commits: last.Taken}
		if m != nil {
			t.sequence = m.Sequence
		}
		if last.Watermark != record.Earliest {
			t.Watermark = new(last.Watermark.UTC())
		}
		totals := last.Totals
		if t.IsLane() {
			t.Idle = last.Lane.Clock.Idle
			j.Gaps += last.Lane.Input.Gaps + last.Lane.Stream.Gaps
			j.MissedMessages += last.Lane.Input.Missed + last.Lane.Stream.Missed
		} else {
			totals.Read = 0
		}
		j.Totals.Add(totals)
		if i := slices.IndexFunc(j.Held, func(h Held) bool { return h.Stage == id.Stage }); i >= 0 {
			j.Held[i].Keys, j.Held[i].Bytes = j.Held[i].Keys+last.Held.Keys, j.Held[i].Bytes+last.Held.Bytes
		}
		j.Tasks, j.StateBytes = append(j.Tasks, t), j.StateBytes+t.StateBytes
		if last.Account != nil {
			j.OpenBatches = append(j.OpenBatches, last.Account.Open...)
			if err := json.Unmarshal(last.Account.Live, &j.Live); err != nil {
				return err
			}
		}
	}
	return nil
}
