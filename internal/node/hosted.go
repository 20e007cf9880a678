package node

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// hostedJob is a deployed job in one node.
type hostedJob struct {
	*wire.Deployment
	log *slog.Logger
	// crew and lacks may be used once ready is set. lacks names the job's extensions that the node does not have.
	crew      *crew
	lacks     string
	ready     bool
	running   map[wire.Task]context.CancelFunc
	unload    context.CancelFunc
	complaint broker.Complaint
}

func (j *hostedJob) stop() {
	for _, stop := range j.running {
		stop()
	}
	j.unload()
}

// noteJob takes a change in the jobs bucket.
func (m *member) noteJob(ctx context.Context, name string, stored []byte) {
	if job := m.jobs[name]; job != nil {
		job.stop()
		delete(m.jobs, name)
	}
	if len(stored) == 0 {
		return
	}
	log := m.Log.With("job", name)
	switch d, err := broker.DecodeDeployment(name, stored); {
	case err != nil:
		log.Error("leaving the job to other nodes", "cause", err)
	case d.Failure != "":
		log.Error("the job has stopped", "cause", d.Failure)
	case d.Ready:
		job := &hostedJob{Deployment: d, log: log, running: map[wire.Task]context.CancelFunc{}}
		ctx, job.unload = context.WithCancel(ctx)
		m.jobs[name] = job
		m.goroutines.Go(func() { m.host(ctx, job) })
		m.goroutines.Go(func() { job.warnOfCapture(ctx, broker.Store{Conn: m.conn, Deployment: d}) })
	}
}

// host loads a job, and then keeps its board.
func (m *member) host(ctx context.Context, job *hostedJob) {
	store := broker.Store{Conn: m.conn, Deployment: job.Deployment}
	err := persist(ctx, job.log, func() error {
		plan, err := store.Plan(ctx, m.Extensions...)
		if err != nil {
			return err
		}
		shared := &task.Job{Deployment: job.Deployment, Plan: plan, Memory: m.memory, Limits: limits(plan, m.MemoryBytes, job.InputLimit(), job.Width(0))}
		if m.Tune != nil {
			m.Tune(&shared.Limits)
		}
		job.crew, job.lacks = newCrew(shared, store), strings.Join(plan.Lacking, ", ")
		return nil
	})
	if err != nil {
		return
	}
	select {
	case m.loaded <- job:
		if job.lacks != "" {
			job.log.Warn("leaving the job to other nodes", "cause", "this program lacks "+job.lacks)
			return
		}
		job.log.Info("working on the job")
		job.watch(ctx)
	case <-ctx.Done():
	}
}

func (j *hostedJob) watch(ctx context.Context) {
	j.fail(ctx, persist(ctx, j.log, func() error { return j.crew.watch(ctx) }))
}

func (j *hostedJob) start(ctx context.Context, t wire.Task, goroutines *sync.WaitGroup) {
	ctx, j.running[t] = context.WithCancel(ctx)
	log := j.log.With("task", j.crew.job.Describe(t))
	log.Debug("taking the task")
	work := func() error { return broker.Explain(j.crew.work(ctx, t)) }
	complain := func(cause error) {
		j.complaint.Make(j.crew.store, fmt.Sprintf("%s is held up: %s", j.crew.job.Describe(t), cause))
	}
	goroutines.Go(func() { j.fail(ctx, persistLoudly(ctx, log, work, complain)) })
}

// fail stops the job on all nodes, if cause is a fault.
func (j *hostedJob) fail(ctx context.Context, cause error) {
	if task.IsFault(cause) {
		_ = persist(ctx, j.log, func() error { return j.crew.store.FailFor(ctx, task.LossOf(cause), cause.Error()) }) // it ends only with ctx
	}
}
