package deploy

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/node"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// memoryBytes is the budget of all that a replace does with state. The rest spills.
const memoryBytes = 1 << 30

// errStateLost is in the error of a handover that no other try would mend.
var errStateLost = errors.New("its state cannot be handed over")

// workspace is what a replace holds state in.
type workspace struct {
	spill   machine.Spill
	memory  *state.Memory
	buckets *natslog.Buckets
}

func newWorkspace(conn *broker.Conn) *workspace {
	w := &workspace{buckets: natslog.NewBuckets(conn, memoryBytes)}
	w.memory = driver.StoreMemory(memoryBytes, &w.spill)
	return w
}

func (w *workspace) close() {
	w.buckets.Close()
	w.spill.Close()
}

// job returns one that waits for no reader, as none runs.
func (w *workspace) job(d *wire.Deployment, graph *dataflow.Graph) *task.Job {
	limits := driver.Limits(graph, d, memoryBytes)
	limits.QuotaBytes = math.MaxInt64
	w.buckets.Keep(graph.Buckets())
	return &task.Job{Deployment: d, Graph: graph, Memory: w.memory, Limits: limits}
}

// handOver starts the new job where the old one's lanes were sealed.
func (r *replacer) handOver(ctx context.Context) error {
	if err := r.refresh(ctx); err != nil {
		return err
	}
	job := r.oldJob()
	old := node.NewDriver(r.old.Conn, job)
	lanes, sealed, err := r.recallLanes(ctx, old, job)
	if err != nil {
		return err
	}
	input, err := r.old.Extent(ctx, r.old.InputStream())
	if err != nil {
		return err
	}
	continues, err := r.cut(ctx, r.oldGraph, sealed)
	if err != nil {
		return err
	}
	h := &task.Handover{Old: job, Next: r.workspace.job(r.next.Deployment, r.next.job.Graph), Succession: r.plan.Succession, Continues: continues, Now: input.Now}
	if h.Commits, err = r.oldCommits(ctx, old, sealed); err != nil {
		return err
	}
	var from task.Predecessor = old.Recall(ctx)
	if r.dropped {
		from = wreck{from, !r.substituted && r.unrunnable == nil}
		if !r.substituted {
			h.Succession = dataflow.Succeed(r.oldGraph, h.Next.Graph, wire.AllStages)
		}
	}
	if r.next.Backfill != 0 && r.options.Force && !r.plan.Backfills && (r.substituted || h.Succession.LacksRecords()) {
		r.next.Backfill = wire.BackfillGivenUp
	}
	if from, err = r.finishPrefill(ctx, h, from, sealed); err != nil {
		return err
	}
	if h.Published != nil {
		defer h.Published.Close()
	}
	return r.switchOver(ctx, func() error { return r.inherit(ctx, h, from, lanes, input.Now) })
}

// recallLanes returns the old lanes, with all that they know of batches and producers, and their last commits.
func (r *replacer) recallLanes(ctx context.Context, old *driver.Driver, job *task.Job) (lanes []*task.Lane, sealed []*wire.Commit, _ error) {
	for index := range r.old.Width(0) {
		lane, last, err := old.RecallLane(ctx, index)
		switch lost := lane != nil && isLost(err); {
		case lost && !r.options.Force:
			return nil, nil, fmt.Errorf("%w: %w", ErrCannotFinish, err)
		case lost:
			r.notes = append(r.notes, fmt.Sprintf("the new job cannot tell repeats of what %s had read: %s", job.Describe(last.Task), err))
		case err != nil:
			return nil, nil, err
		}
		lanes, sealed = append(lanes, lane), append(sealed, last)
	}
	return lanes, sealed, nil
}

func isLost(err error) bool { return task.IsFault(err) || errors.Is(err, broker.ErrLost) }

// oldCommits makes do with the lanes' for a job that is given up.
func (r *replacer) oldCommits(ctx context.Context, old *driver.Driver, sealed []*wire.Commit) (*task.LastCommits, error) {
	commits, err := old.LastCommits(ctx)
	if r.dropped && isLost(err) {
		commits, err = task.NewLastCommits(r.oldJob()), nil
		for i, last := range sealed {
			commits.Note(wire.Sequence(i+1), last)
		}
	}
	return commits, err
}

// wreck is the task.Predecessor of a job that could not finish. Only its publisher may be of use.
type wreck struct {
	task.Predecessor
	readable bool
}

func (w wreck) Publisher() (*task.Publisher, error) {
	if !w.readable {
		return nil, nil
	}
	p, err := w.Predecessor.Publisher()
	if isLost(err) {
		return nil, nil
	}
	return p, err
}

// inherit makes the new tasks' first commits.
func (r *replacer) inherit(ctx context.Context, h *task.Handover, from task.Predecessor, lanes []*task.Lane, now record.Instant) (err error) {
	next := r.next.Store
	next.Arrivals = h.Arrivals()
	if next.Inherited, err = next.PutBlocks(ctx, "inherited", task.HandoverCheckpoint(lanes, now, next.Format, h.Next.Graph.Output.Keep)); err != nil {
		return err
	}
	d := node.NewDriver(next.Conn, h.Next)
	d.Buckets = r.workspace.buckets
	err = d.Inherit(ctx, h, from)
	if err == nil && h.Muted {
		return r.prefill.EachResult(func(cargo wire.Cargo, blocks []state.Block) error { return d.SendAhead(ctx, cargo, blocks) })
	}
	if !h.Muted && (isLost(err) || broker.IsFull(err)) {
		return fmt.Errorf("%w, since %w: %w", ErrCannotFinish, errStateLost, broker.Explain(err))
	}
	return err
}
