package migrate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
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
	job := &task.Job{Deployment: store.Deployment, Graph: graph, Memory: driver.StoreMemory(memoryBytes, spill), Limits: limits}
	log := natslog.New(store.Conn, job)
	return &stateMigration{store: store, job: job, log: log, driver: driver.New(job, log, machine.Clock{})}
}

// step takes the next step, and returns the job as it then is.
func (m *stateMigration) step(ctx context.Context) (*wire.Deployment, error) {
	var next *wire.Migration
	var err error
	switch now := m.store.Migration; {
	case now.Cuts == nil:
		next, err = m.fence(ctx)
	case now.States == nil:
		next, err = m.rewrite(ctx)
	default:
		err = m.adopt(ctx)
	}
	if err != nil {
		return nil, err
	}
	// Checkpoints of a migration that has lost are swept away with each task's next.
	return change(ctx, m.store, func(d *wire.Deployment) *wire.Deployment {
		if !sameStep(d.Migration, m.store.Migration) {
			return nil
		}
		d.Migration = next
		return d
	})
}

func sameStep(a, b *wire.Migration) bool {
	return a != nil && (a.Cuts == nil) == (b.Cuts == nil) && (a.States == nil) == (b.States == nil)
}

// reduceTasks returns the partitions of all stages, in order.
func (m *stateMigration) reduceTasks() []wire.Task {
	return slices.DeleteFunc(m.job.Tasks(), func(t wire.Task) bool { return t.Stage == 0 || t == m.job.Publisher() })
}

// fence leaves the publisher out: it sends nothing, and an old one stops at the first commit that it cannot read.
func (m *stateMigration) fence(ctx context.Context) (*wire.Migration, error) {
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
	return &wire.Migration{From: m.store.Migration.From, Cuts: cuts[:m.job.Stages]}, nil
}

func (m *stateMigration) rewrite(ctx context.Context) (_ *wire.Migration, err error) {
	next := &wire.Migration{From: m.store.Migration.From, Cuts: m.store.Migration.Cuts}
	defer func() {
		if cause := recover(); cause != nil {
			err = task.Faultf("the state of the job cannot be migrated: %v", cause)
		}
		if err != nil {
			m.drop(ctx, next.States)
		}
	}()
	numbers, err := findNumbers(ctx, m.job, m.log)
	if err != nil {
		return nil, err
	}
	for i, cut := range next.Cuts {
		if err := m.rewriteStage(ctx, i+1, cut, numbers, &next.States); err != nil {
			return nil, err
		}
	}
	return next, nil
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
		if err != nil {
			return err
		}
		*states = append(*states, state)
	}
	return nil
}

// drop deletes the checkpoints of a step that has failed, which may have been for want of room.
func (m *stateMigration) drop(ctx context.Context, states []wire.Recovery) {
	for _, state := range states {
		_ = m.log.DropCheckpoint(ctx, state.Checkpoint) // otherwise the task's next checkpoint sweeps it away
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
