package model

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// message is some records of one lane and input, or a marker if it has none.
type message struct {
	lane, input int
	stored      time.Time
	data        []byte
}

// shift is the messages that a node finds when it starts. It stops once it has nothing more to do.
type shift struct {
	messages []message
	// last is set if a marker comes next.
	last bool
}

// drawShifts cuts traffic into messages and shifts, in a way that must not matter.
//
// A record that takes event time further starts a message, which is stored an hour after the last, so it is no leap.
// Only one lane's epoch is cut into shifts, as a lane with no record yet would follow the others meanwhile.
func drawShifts(t *rapid.T, j *job, tr traffic, advances map[string]bool) []shift {
	shifts, hours := []shift{{}}, time.Duration(0)
	together, restarts := pick(t, "records a message", 1, 3, 30), pick(t, "records a shift", 1000, 15, 5)
	for _, epoch := range tr.epochs {
		for i, a := range epoch {
			if tr.lanes == 1 && oneIn(t, restarts, "restart") {
				shifts = append(shifts, shift{})
			}
			s := &shifts[len(shifts)-1]
			joins := i > 0 && len(s.messages) > 0 && !oneIn(t, together, "new message") && advances != nil && !advances[a.text] &&
				a.lane == epoch[i-1].lane && a.input == epoch[i-1].input && (len(advances) > 0 || a.stored.Equal(epoch[i-1].stored))
			if !joins {
				if len(advances) > 0 || j.timed {
					hours += time.Hour
				}
				s.messages = append(s.messages, message{lane: a.lane, input: a.input, stored: a.stored.Add(hours)})
			}
			m := &s.messages[len(s.messages)-1]
			m.data = append(append(m.data, a.text...), '\n')
		}
		shifts[len(shifts)-1].last = true
		shifts = append(shifts, shift{messages: []message{{}}})
	}
	return shifts
}

// deployed is a job on a log in memory.
type deployed struct {
	setting
	job *task.Job
	log resultLog
	// stored is the time of the last message.
	stored time.Time
}

// resultLog keeps the results that it stores.
type resultLog struct {
	*memlog.Log
	*observed
	published *wire.Sequence
}

func (l resultLog) OpenResults(context.Context) (driver.ResultWriter, error) {
	return memlog.NewResultWriter(*l.published, func(r *wire.Result) error {
		*l.published = r.Sequence
		return errors.Join(l.AppendResult(r), l.take(r))
	}), nil
}

func (d *deployed) store(m message) error {
	stored := &memlog.Message{Subject: d.job.EndSubject()}
	if m.data != nil {
		d.stored = m.stored
		stored = &memlog.Message{Subject: d.job.LaneSubject(m.lane), Header: wire.Header{Input: d.job.Graph.Inputs[m.input].Name}, Data: m.data}
	}
	return d.log.Append(d.job.InputStream(), stored)
}

var errShiftEnds = errors.New("the shift ends")

// work runs all tasks from their last commits, for longer than any of them lingers.
func (d *deployed) work(ctx context.Context) error { return d.workOn(ctx, d.log) }

func (d *deployed) workOn(ctx context.Context, log driver.Log) error {
	spill := new(machine.Spill)
	defer spill.Close()
	d.job.Memory = state.NewMemory(d.memoryBytes, spill)
	node := driver.New(d.job, log, machine.Clock{})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return node.Watch(ctx) })
	for _, t := range d.job.Tasks() {
		group.Go(func() error { return node.Run(ctx, t) })
	}
	group.Go(func() error {
		time.Sleep(3 * time.Second)
		return errShiftEnds
	})
	if err := group.Wait(); !errors.Is(err, errShiftEnds) {
		return err
	}
	return nil
}

// runLive returns what a job gives, and how many rows it had given before each marker. Its clock is virtual.
func (s setting) runLive(outer *testing.T, t *rapid.T, graph *dataflow.Graph, lanes int, shifts []shift) (o observed, early []int) {
	s.limits.CheckpointBytes = pick[int64](t, "checkpoint", 1<<20, 1, 2000)
	d := &deployed{setting: s, job: &task.Job{Graph: graph, Limits: s.limits, Deployment: &wire.Deployment{Name: "job", Format: wire.Version,
		Lanes: lanes, Stages: len(graph.Stages), Edges: graph.Edges(), Partitions: s.partitions, FrameStreams: 1, MessageBytes: 1 << 30}}}
	var err error
	synctest.Test(outer, func(bubble *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)))
		d.log = resultLog{memlog.New(d.job, func() record.Instant { return record.Instant(d.stored.UnixNano()) }), &o, new(wire.Sequence)}
		for _, sh := range shifts {
			for _, m := range sh.messages {
				err = errors.Join(err, d.store(m))
			}
			if err = errors.Join(err, d.work(bubble.Context())); err != nil {
				return
			}
			if sh.last {
				early = append(early, len(o.rows))
			}
		}
		var last *driver.StoredCommit
		if last, err = d.log.LastCommit(bubble.Context(), d.job.Publisher()); last != nil {
			err = o.takeSummary(last.Account.Live)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return o, early
}
