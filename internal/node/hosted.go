package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/jobstore"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/natslog"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// hostedJob is a deployed job in one node.
type hostedJob struct {
	*wire.Deployment
	log   *slog.Logger
	store broker.Store
	// job, driver and lacks may be used once ready is set. lacks names the job's extensions that the node does not have.
	job     *task.Job
	driver  *driver.Driver
	lacks   string
	ready   bool
	running map[wire.Task]context.CancelFunc
	unload  context.CancelFunc
	// due is signalled once it is time to migrate a job in an older format.
	due       chan struct{}
	complaint broker.Complaint
	// refused takes the errors of writes that lacked room to the job's storageMonitor.
	refused chan error
}

func newHostedJob(store broker.Store, log *slog.Logger) *hostedJob {
	return &hostedJob{Deployment: store.Deployment, store: store, log: log, running: map[wire.Task]context.CancelFunc{}, unload: func() {},
		due: make(chan struct{}, 1), refused: make(chan error, 1)}
}

// drive makes the job's driver. The buckets that it reads are kept until ctx ends.
func (j *hostedJob) drive(ctx context.Context, job *task.Job, buckets *natslog.Buckets) {
	j.job = job
	j.driver = NewDriver(j.store.Conn, job)
	j.driver.Buckets = buckets
	context.AfterFunc(ctx, buckets.Keep(job.Graph.Buckets()))
}

// noteFull takes any error of a write, and heeds one for want of room.
func (j *hostedJob) noteFull(err error) {
	if broker.IsFull(err) {
		select {
		case j.refused <- err:
		default:
		}
	}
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
	case errors.Is(err, wire.ErrNewer):
		log.Warn("leaving the job to other nodes", "cause", err)
		// The job's ID cannot be read, so the node's lease has its name instead.
		job := newHostedJob(broker.Store{Conn: m.conn, Deployment: &wire.Deployment{Name: name, ID: name}}, log)
		job.ready, job.lacks = true, "the format that the job is stored in, and needs an upgrade"
		m.jobs[name] = job
	case err != nil:
		log.Error("the job has stopped", "cause", err)
	case d.Failure != "":
		log.Error("the job has stopped", "cause", d.Failure)
	case d.Ready:
		job := newHostedJob(migrate.View(broker.Store{Conn: m.conn, Deployment: d}), log)
		ctx, job.unload = context.WithCancel(ctx)
		m.jobs[name] = job
		m.goroutines.Go(func() { m.host(ctx, job) })
		m.goroutines.Go(func() { job.warnOfCapture(ctx) })
	}
}

// host loads a job, and then watches it.
func (m *member) host(ctx context.Context, job *hostedJob) {
	err := persistLoudly(ctx, job.log, func() error { return m.load(ctx, job) }, job.complain(ctx, "loading the job"))
	unfit := jobstore.IsUnfit(err)
	switch {
	case unfit:
		job.lacks = "what it takes to load the job: " + firstLine(err)
	case err != nil:
		job.fail(ctx, err)
		return
	}
	select {
	case m.loaded <- job:
	case <-ctx.Done():
		return
	}
	if job.awaitsMigration() {
		// Full storage takes no lease and no migration, so it is looked after meanwhile.
		m.goroutines.Go(func() { job.watch(ctx) })
		job.migrate(ctx, m.MemoryBytes)
		return
	}
	if job.lacks == "" {
		job.log.Info("working on the job")
		job.watch(ctx)
		return
	}
	job.log.Warn("leaving the job to other nodes", "cause", "this program lacks "+job.lacks)
	if unfit {
		job.failUnlessLoaded(ctx, err)
	}
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// load opens the job's graph, and makes its driver. What is wrong with the stored files is a Fault.
func (m *member) load(ctx context.Context, job *hostedJob) error {
	graph, err := migrate.Load(ctx, job.store, m.Extensions...)
	if jobstore.IsUnloadable(err) {
		return task.Faultf("the stored job no longer loads: %w", err)
	} else if err != nil {
		return err
	}
	limits := driver.Limits(graph, job.Deployment, m.MemoryBytes)
	job.drive(ctx, &task.Job{Deployment: job.Deployment, Graph: graph, Memory: m.memory, Limits: limits}, m.buckets)
	job.lacks = strings.Join(graph.Lacking, ", ")
	return nil
}

// failUnlessLoaded stops a job that this node cannot load, unless another can: this one may merely be older.
func (j *hostedJob) failUnlessLoaded(ctx context.Context, cause error) {
	if broker.Sleep(ctx, 2*LeaseFor) != nil {
		return
	}
	j.fail(ctx, persist(ctx, j.log, func() error {
		leases, err := Leases(ctx, j.store)
		if err != nil {
			return err
		}
		for _, lease := range leases {
			if _, loaded := lease.Jobs[j.ID]; loaded || slices.Contains(lease.Awaits, j.ID) {
				return nil
			}
		}
		return cause
	}))
}

// watch follows the job's commits and looks after its storage, until ctx ends.
func (j *hostedJob) watch(ctx context.Context) {
	var monitor sync.WaitGroup
	defer monitor.Wait()
	monitor.Go(func() {
		(&storageMonitor{driver: j.driver, store: j.store, log: j.log, refused: j.refused, marked: map[wire.BatchID]time.Time{}}).run(ctx)
	})
	j.fail(ctx, persistLoudly(ctx, j.log, func() error { return j.driver.Watch(ctx) }, j.complain(ctx, "reading the commit log")))
}

func (j *hostedJob) start(ctx context.Context, t wire.Task, goroutines *sync.WaitGroup) {
	ctx, j.running[t] = context.WithCancel(ctx)
	name := j.job.Describe(t)
	log := j.log.With("task", name)
	log.Debug("taking the task")
	work := func() error {
		err := j.run(ctx, t)
		j.noteFull(err)
		return broker.Explain(j.explainPermanent(ctx, err))
	}
	goroutines.Go(func() { j.fail(ctx, persistLoudly(ctx, log, work, j.complain(ctx, name))) })
	if t == j.Publisher() {
		j.startOutputs(ctx, goroutines)
	}
	// A job that is being replaced need only finish.
	if t == j.Publisher() && !j.Ending {
		goroutines.Go(func() { j.fail(ctx, j.inspect(ctx)) })
	}
}

// run makes one attempt at a task. The publisher's owner is the one that trims.
func (j *hostedJob) run(ctx context.Context, t wire.Task) error {
	var trimmer sync.WaitGroup
	defer trimmer.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if t == j.Publisher() {
		trimmer.Go(func() { j.driver.Trim(ctx) })
	}
	return j.driver.Run(ctx, t)
}

// complain returns what persistLoudly is to do with an error that lasts: tell of it, or find the defect behind it.
func (j *hostedJob) complain(ctx context.Context, what string) func(error) error {
	return func(cause error) error {
		j.complaint.Make(j.store, fmt.Sprintf("%s is held up: %s", what, cause))
		if broker.IsFull(cause) {
			return nil
		}
		return j.findDefect(ctx)
	}
}

// fail stops the job on all nodes, if cause is a fault.
func (j *hostedJob) fail(ctx context.Context, cause error) {
	if !task.IsFault(cause) {
		return
	}
	store := j.store
	note := func() error { return store.FailFor(ctx, task.LossOf(cause), cause.Error()) }
	tell := func(error) error {
		j.complaint.Make(store, "the job cannot go on: "+cause.Error())
		return nil
	}
	_ = persistLoudly(ctx, j.log, func() error { return store.WithReserve(ctx, note) }, tell) // it ends only with ctx
}
