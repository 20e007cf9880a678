package migrate

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Format 2 has other keys than format 1, and puts some in other partitions. So the state of a job with reduce steps is
// rewritten in three steps, each of which ends in one write to its wire.Migration:
//
//  1. Every task is fenced. All that the log has up to there has the old keys, and all that follows the new.
//  2. Each partition reads up to that cut, and emits what is due as the old release would have: operators can merge old entries.
//     What is then left is open in all partitions alike. It is rewritten, dealt out anew, and stored as checkpoints.
//  3. Each partition adopts its checkpoint.

// stateMigration takes those steps.
type stateMigration struct {
	store  broker.Store
	job    *task.Job
	log    driver.Log
	driver *driver.Driver
}

func newStateMigration(store broker.Store, graph *dataflow.Graph, memoryBytes int64, spill *machine.Spill) *stateMigration {
	limits := driver.Limits(graph, store.Deployment, memoryBytes)
	// No reader runs, so a sender must not wait for one.
	limits.QuotaBytes = math.MaxInt64
	job := &task.Job{Deployment: store.Deployment, Graph: emittingAsFormat1(graph), Memory: driver.StoreMemory(memoryBytes, spill), Limits: limits}
	log := natslog.New(store.Conn, job)
	return &stateMigration{store: store, job: job, log: log, driver: driver.New(job, log, machine.Clock{})}
}

// emittingAsFormat1 returns a graph whose joins give the rows and keys that format 1 made of the same entries. A partition
// may have committed some of those, and goes on by their count.
func emittingAsFormat1(graph *dataflow.Graph) *dataflow.Graph {
	copied := *graph
	copied.Stages = nil
	for _, stage := range graph.Stages {
		own := *stage
		switch step := stage.Reducer.(type) {
		case *ops.Join:
			join := *step
			join.AnySpelling, own.Reducer = true, &join
		case *ops.Nest:
			nest := *step
			nest.AnySpelling, own.Reducer = true, &nest
		}
		copied.Stages = append(copied.Stages, &own)
	}
	return &copied
}

// step takes the next step, and returns the job as it then is.
func (m *stateMigration) step(ctx context.Context) (_ *wire.Deployment, err error) {
	next := *m.store.Migration
	switch {
	case next.Cuts == nil:
		if next.Cuts, err = m.fence(ctx); err != nil {
			return nil, err
		}
		return m.note(ctx, &next)
	case next.States == nil:
		return m.storeStates(ctx, next)
	}
	if err := m.adopt(ctx); err != nil {
		return nil, err
	}
	return m.note(ctx, nil)
}

// note stores how far the migration has come, unless another process has noted something meanwhile.
func (m *stateMigration) note(ctx context.Context, next *wire.Migration) (*wire.Deployment, error) {
	return change(ctx, m.store, func(d *wire.Deployment) *wire.Deployment {
		if !sameStep(d.Migration, m.store.Migration) {
			return nil
		}
		d.Migration = next
		return d
	})
}

// storeStates frees the room that earlier tries have taken, if that is what it lacks.
func (m *stateMigration) storeStates(ctx context.Context, next wire.Migration) (*wire.Deployment, error) {
	if next.Void > 0 {
		if err := m.store.DropDrafts(ctx, next.Void); err != nil {
			return nil, err
		}
	}
	states, err := m.rewrite(ctx)
	if err == nil {
		// The checkpoints of a try that loses are swept away once the winner's are adopted, or with each task's next.
		next.States = states
		return m.note(ctx, &next)
	}
	m.drop(ctx, states)
	if !broker.IsFull(err) {
		return nil, err
	}
	last, failure := m.store.LastDraft(ctx)
	if failure != nil || last == 0 || last < next.Void {
		return nil, err
	}
	next.Void = last + 1
	return m.note(ctx, &next)
}

func sameStep(a, b *wire.Migration) bool {
	return a != nil && (a.Cuts == nil) == (b.Cuts == nil) && (a.States == nil) == (b.States == nil) && a.Void == b.Void
}

// reduceTasks returns the partitions of all stages, in order.
func (m *stateMigration) reduceTasks() []wire.Task {
	return slices.DeleteFunc(m.job.Tasks(), func(t wire.Task) bool { return t.Stage == 0 || t == m.job.Publisher() })
}

// fence leaves the publisher out: it sends nothing, and an old one stops at the first commit that it cannot read.
func (m *stateMigration) fence(ctx context.Context) ([]wire.Sequence, error) {
	cuts := make([]wire.Sequence, m.job.Stages+1)
	for _, t := range m.job.Tasks() {
		if t == m.job.Publisher() {
			continue
		}
		var err error
		if cuts[t.Stage], err = m.driver.Fence(ctx, t); err != nil {
			return nil, err
		}
	}
	return cuts[:m.job.Stages], nil
}

// rewrite returns the checkpoints that it has stored, after an error too.
func (m *stateMigration) rewrite(ctx context.Context) (states []wire.Recovery, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = task.Faultf("the state of the job cannot be migrated: %v", cause)
		}
	}()
	numbers, err := findNumbers(ctx, m.job, m.log)
	for i := 0; i < m.job.Stages && err == nil; i++ {
		err = m.rewriteStage(ctx, i+1, m.store.Migration.Cuts[i], numbers, &states)
	}
	return states, err
}

// rewriteStage appends each partition's state to states.
func (m *stateMigration) rewriteStage(ctx context.Context, stage int, cut wire.Sequence, numbers *oldNumbers, states *[]wire.Recovery) error {
	var partitions []*task.Partition
	defer func() {
		for _, p := range partitions {
			p.Close()
		}
	}()
	for index := range m.job.Partitions {
		p, err := m.driver.CatchUp(ctx, wire.Task{Stage: stage, Index: index}, cut, func(batch wire.BatchID, row []record.Value) {
			respell := numbers.of(batch)
			for i, v := range row {
				row[i] = respelled(v, respell)
			}
		})
		if err != nil {
			return err
		}
		partitions = append(partitions, p)
	}
	rewriter, err := newRewriter(m.job, stage, numbers)
	if err == nil {
		err = task.Rekey(partitions, rewriter.rewrite)
	}
	if err != nil {
		return fmt.Errorf("cannot rewrite the state of reduce %d: %w", stage, err)
	}
	for index, p := range partitions {
		state, err := m.driver.PutState(ctx, wire.Task{Stage: stage, Index: index}, p)
		*states = append(*states, state)
		if err != nil {
			return err
		}
	}
	return nil
}

// drop deletes the checkpoints of a step that has failed, which may have been for want of room.
func (m *stateMigration) drop(ctx context.Context, states []wire.Recovery) {
	const patience = 2 * time.Second
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer stop()
	for _, state := range states {
		_ = m.log.DropCheckpoint(ctx, state.Checkpoint) // otherwise a later try frees the room
	}
}

func (m *stateMigration) adopt(ctx context.Context) error {
	for i, t := range m.reduceTasks() {
		if err := m.driver.Adopt(ctx, t, m.store.Migration.States[i]); err != nil {
			return err
		}
	}
	return nil
}
