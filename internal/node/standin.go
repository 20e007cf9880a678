package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// standInAfter outlasts the moment in which nodes let go of a job that has changed.
	standInAfter       = time.Second
	standInMemoryBytes = 512 << 20
)

// standIn runs those tasks of one job that no node holds. It takes no lease, and gives way to any node.
type standIn struct {
	*hostedJob
	ctx   context.Context
	spill spillFile
	// held is when each task was last seen with a node.
	held       map[wire.Task]time.Time
	watching   sync.Once
	goroutines sync.WaitGroup
}

func newStandIn(ctx context.Context, store broker.Store, graph *dataflow.Graph) *standIn {
	s := &standIn{hostedJob: newHostedJob(store.Deployment, slog.New(slog.DiscardHandler)), held: map[wire.Task]time.Time{}}
	s.ctx, s.unload = context.WithCancel(ctx)
	s.crew = newCrew(&task.Job{Deployment: store.Deployment, Plan: graph, Memory: state.NewMemory(storeShare(standInMemoryBytes), &s.spill),
		Limits: limits(graph, standInMemoryBytes, store.InputLimit(), store.Width(0))}, store)
	for _, t := range store.Tasks() {
		s.held[t] = time.Now()
	}
	return s
}

// cover starts the tasks that have had no node for a while, and stops those that have one again.
func (s *standIn) cover() error {
	owners, err := Owners(s.ctx, s.crew.store)
	if err != nil {
		return err
	}
	for t, held := range s.held {
		switch stop := s.running[t]; {
		case owners[t] != "":
			s.held[t] = time.Now()
			if stop != nil {
				stop()
				delete(s.running, t)
			}
		case stop == nil && time.Since(held) > standInAfter:
			s.watching.Do(func() { s.goroutines.Go(func() { s.watch(s.ctx) }) })
			s.start(s.ctx, t, &s.goroutines)
		}
	}
	return nil
}

func (s *standIn) close() {
	s.stop()
	s.goroutines.Wait()
	s.spill.close()
}
