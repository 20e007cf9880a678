package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// standInAfter outlasts the moment in which nodes let go of a job that has changed.
	standInAfter       = time.Second
	standInMemoryBytes = 512 << 20
)

// StandIn runs those tasks of one job that no node holds. It takes no lease, and gives way to any node.
type StandIn struct {
	job     *hostedJob
	ctx     context.Context
	spill   machine.Spill
	buckets *natslog.Buckets
	// held is when each task was last seen with a node.
	held       map[wire.Task]time.Time
	watching   sync.Once
	goroutines sync.WaitGroup
}

// NewStandIn returns one that runs nothing until Cover is called.
func NewStandIn(ctx context.Context, store broker.Store, graph *dataflow.Graph) *StandIn {
	s := &StandIn{job: newHostedJob(store, slog.New(slog.DiscardHandler)), held: map[wire.Task]time.Time{}}
	s.ctx, s.job.unload = context.WithCancel(ctx)
	s.buckets = natslog.NewBuckets(store.Conn, standInMemoryBytes)
	s.job.drive(s.ctx, &task.Job{Deployment: store.Deployment, Graph: graph, Memory: driver.StoreMemory(standInMemoryBytes, &s.spill),
		Limits: driver.Limits(graph, store.Deployment, standInMemoryBytes)}, s.buckets)
	for _, t := range store.Tasks() {
		s.held[t] = time.Now()
	}
	return s
}

// Deployment returns the job as it was when the stand-in was made.
func (s *StandIn) Deployment() *wire.Deployment { return s.job.Deployment }

// Driver returns the one that runs its tasks.
func (s *StandIn) Driver() *driver.Driver { return s.job.driver }

// Cover starts the tasks that have had no node for a while, and stops those that have one again.
func (s *StandIn) Cover() error {
	owners, err := currentOwners(s.ctx, s.job.store)
	if err != nil {
		return err
	}
	for t, held := range s.held {
		switch stop := s.job.running[t]; {
		case owners[t] != "":
			s.held[t] = time.Now()
			if stop != nil {
				stop()
				delete(s.job.running, t)
			}
		case stop == nil && time.Since(held) > standInAfter:
			s.watching.Do(func() { s.goroutines.Go(func() { s.job.watch(s.ctx) }) })
			s.job.start(s.ctx, t, &s.goroutines)
		}
	}
	return nil
}

// Close stops its tasks, and waits for them.
func (s *StandIn) Close() {
	s.job.stop()
	s.goroutines.Wait()
	s.buckets.Close()
	s.spill.Close()
}
