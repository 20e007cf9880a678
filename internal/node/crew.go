// Package node runs tasks against a broker, and decides which node runs which.
//
// A task stores its frames, then its checkpoint, then its commit. After any error it starts again
// from its last commit, so no error needs handling of its own. Leases only decide who works:
// two owners of one task are safe.
package node

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// crew is what the tasks of one job share in one process.
type crew struct {
	job   *task.Job
	store broker.Store
	// local is set in a run of one batch in one process.
	local   *local
	extents broker.Extents

	mu    sync.Mutex
	board *task.Board
	// changed is closed when the board next changes.
	changed chan struct{}
	// shortages has the tasks that have lacked room for a write, and have not committed since.
	shortages map[wire.Task]*shortage
	// sent has the named batches of which commits have sent something since takeSent.
	sent map[wire.Batch]bool
}

func newCrew(job *task.Job, store broker.Store) *crew {
	return &crew{job: job, store: store, board: task.NewBoard(job), changed: make(chan struct{}),
		shortages: map[wire.Task]*shortage{}, sent: map[wire.Batch]bool{}}
}

// limits divides a budget among what a job's tasks hold besides their stores. A job whose input
// holds few bytes is on a small server, and so stores less at a time.
func limits(graph *dataflow.Graph, memoryBytes, inputBytes int64, lanes int) task.Limits {
	combineBytes := int64(64 << 20)
	if len(graph.Windows) > 0 {
		// A window's keys stop coming, so a larger table would only be slower.
		combineBytes /= 4
	}
	if inputBytes < wire.DefaultInputBytes {
		// The frames of one commit of each lane must fit at once.
		combineBytes = min(combineBytes, max(inputBytes/int64(2*lanes), 256<<10))
	}
	return task.Limits{
		BlockBytes:      int(min(max(memoryBytes/2048, 16<<10), 128<<10)),
		InlineBytes:     32 << 10,
		CombineBytes:    int(min(max(memoryBytes/int64(6*lanes), 1<<20), combineBytes)),
		InputBytes:      inputBytes / int64(4*lanes),
		QuotaBytes:      min(inputBytes/8, 64<<20),
		CheckpointBytes: 1 << 20,
	}
}

// storeShare returns the part of a budget that sorted runs may take before they spill.
func storeShare(memoryBytes int64) int64 { return memoryBytes / 3 }

func (c *crew) note(sequence wire.Sequence, commit *wire.Commit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if commit.Number > c.board.Last(commit.Task).Number {
		c.noteProgress(commit)
	}
	c.board.Note(sequence, commit)
	close(c.changed)
	c.changed = make(chan struct{})
}

// view calls look with the board, and returns a channel that is closed when that next changes.
func (c *crew) view(look func(*task.Board)) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	look(c.board)
	return c.changed
}

// watch keeps the board up to date with other processes' commits.
func (c *crew) watch(ctx context.Context) error {
	log, err := c.store.Follow(ctx, c.store.LogStream(), 0, c.store.LogFilter(c.store.Publisher())...)
	if err != nil {
		return err
	}
	defer log.Close()
	poll := newPoller(broker.CheckEvery)
	defer poll.Stop()
	for err == nil {
		select {
		case m := <-log.C:
			poll.Wake()
			if err = log.Took(m); err == nil {
				err = c.noteStored(m)
			}
		case <-poll.C:
			_, err = c.checkLog(ctx, log)
			poll.Next()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, broker.ErrDiverged) {
		return &task.Fault{Cause: err}
	}
	return err
}

func (c *crew) noteStored(m *broker.Message) error {
	commit, err := c.job.DecodeCommit(m.Data)
	if err == nil {
		c.note(m.Sequence, commit)
	}
	return err
}

// checkLog is a reader's Check, unless the answer that all tasks share shows that this would find nothing.
func (c *crew) checkLog(ctx context.Context, log *broker.Reader) (drained bool, err error) {
	extent, err := c.extents.Recent(ctx, c.store.Conn, c.store.LogStream(), sharedFor)
	if err != nil || log.Unchanged(&extent) {
		return err == nil, err
	}
	_, drained, err = log.Check(ctx)
	return drained, err
}

// work runs a task from its last commit until ctx ends or something goes wrong.
func (c *crew) work(ctx context.Context, t wire.Task) (err error) {
	w := &worker{crew: c, task: t}
	if w.journal, err = w.open(ctx); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = task.Faultf("a bug in Riffle stopped %s: %v\n%s", c.job.Describe(t), cause, debug.Stack())
		}
		if broker.IsFull(err) {
			c.noteRefused(t)
		}
		err = w.judge(ctx, err)
	}()
	if err := w.readAborts(ctx); err != nil {
		return err
	}
	switch {
	case t.Stage == 0:
		return w.runLane(ctx)
	case t == c.job.Publisher():
		return w.runPublisher(ctx)
	}
	return w.runPartition(ctx)
}

// errOvertaken says that a task has another owner, who may have trimmed what this one missed.
var errOvertaken = errors.New("another owner has gone on with the task")

// judge returns a Fault if err is one, and the worker still owns its task.
func (w *worker) judge(ctx context.Context, err error) error {
	if !task.IsFault(err) && !errors.Is(err, broker.ErrLost) && !errors.Is(err, broker.ErrDiverged) {
		return err
	}
	now, failure := w.open(ctx)
	switch {
	case failure != nil:
		return fmt.Errorf("cannot tell whether the job must stop: %s", failure.Error())
	case now.Last.Sequence != w.journal.Last.Sequence:
		return errOvertaken
	}
	return &task.Fault{Cause: err}
}
