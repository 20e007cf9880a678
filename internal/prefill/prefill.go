// Package prefill builds a job's live state on this machine, of files and of what its streams have stored, for a deployment to begin with.
//
// It runs the job's own tasks on a log in memory. It writes nothing to NATS, so one that is cut off leaves no trace.
package prefill

import (
	"context"
	"math"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Files returns the next chunk, built in buf, with the name of its input, or io.EOF.
type Files func(buf []byte) (input string, c format.Chunk, err error)

// Options say what to read.
type Options struct {
	// Job has the lanes on streams, each where it is to start. Its limits and its format are set anew.
	Job task.Job
	// Streams has those streams, and Buckets those that lookups read.
	Streams driver.Log
	Buckets driver.Buckets
	// Files may be nil. Their records come before all others, as if they had been stored at Stored.
	Files  Files
	Stored record.Instant
	// Now is the server's time.
	Now record.Instant
	// KeepsResults is set if the rows and rejects that come at once are to be published. Otherwise they are dropped.
	KeepsResults bool
	MemoryBytes  int64
}

// Bounds say how far a Run may go. They never retreat.
type Bounds struct {
	// Sources has one for each lane on a stream.
	Sources []Bound
	// Watermark is the highest that readers learn of, and the last bounds' is the one that they end at. It is record.Latest for none.
	Watermark record.Instant
	// Last is set for those at which the run ends.
	Last bool
}

// Bound lets a lane read all messages through a sequence, and those that some cuts cover.
type Bound struct {
	Through wire.Sequence
	Cuts    []wire.Cut
}

func (b *Bound) end() wire.Sequence {
	end := b.Through
	for _, cut := range b.Cuts {
		end = max(end, cut.Through)
	}
	return end
}

// Run is a job's tasks at work. It is a task.Predecessor once Wait has succeeded.
type Run struct {
	// Job is the one that they run.
	Job *task.Job

	log     *log
	stop    context.CancelCauseFunc
	done    chan struct{}
	failure error

	mu         sync.Mutex
	partitions map[wire.Task]*task.Partition
	publisher  *task.Publisher
}

// Start begins with the files, and reads no stream until Allow is called. The caller closes the run.
func Start(ctx context.Context, o Options) *Run {
	job, d := o.Job, *o.Job.Deployment
	job.Deployment = &wire.Deployment{Name: d.Name, ID: "local", Format: wire.Version, Lanes: d.Lanes, Sources: d.Sources, Stages: d.Stages, Edges: d.Edges,
		Partitions: d.Partitions, Replicas: 1, FrameStreams: 1, MessageBytes: math.MaxInt32, Backfill: d.Backfill, Seal: new(wire.Seal)}
	job.Limits = driver.Limits(job.Graph, job.Deployment, o.MemoryBytes)
	// Nothing recovers, and frames wait in this process's memory until they are read.
	job.Limits.InputBytes, job.Limits.CheckpointBytes = 0, 0
	job.Limits.QuotaBytes, job.Limits.InlineBytes = int64(job.Limits.CombineBytes/4), 0
	if o.Files != nil {
		job.FilesAt = o.Now
	}
	r := &Run{Job: &job, log: newLog(&job, &o), done: make(chan struct{}), partitions: map[wire.Task]*task.Partition{}}
	// The tasks' state outlives them, and is of no use once their context has ended.
	ctx, r.stop = context.WithCancelCause(ctx)
	go func() {
		defer close(r.done)
		r.failure = r.run(ctx, o.Buckets)
	}()
	return r
}

func (r *Run) run(ctx context.Context, buckets driver.Buckets) error {
	d := driver.New(r.Job, r.log, machine.Clock{})
	d.Buckets = buckets
	lanesCtx, stopLanes := context.WithCancel(ctx)
	var lanes sync.WaitGroup
	var readers errgroup.Group
	for _, t := range r.Job.Tasks() {
		if t.Stage == 0 {
			lanes.Go(func() {
				err := d.Run(lanesCtx, t)
				if lanesCtx.Err() == nil {
					r.stop(err)
				}
			})
			continue
		}
		readers.Go(func() error {
			err := r.finish(ctx, d, t)
			if err != nil {
				r.stop(err)
			}
			return err
		})
	}
	err := readers.Wait()
	stopLanes()
	lanes.Wait()
	if err != nil {
		return context.Cause(ctx)
	}
	return nil
}

func (r *Run) finish(ctx context.Context, d *driver.Driver, t wire.Task) (err error) {
	if t == r.Job.Publisher() {
		r.publisher, err = d.FinishPublisher(ctx)
		return err
	}
	p, err := d.FinishPartition(ctx, t)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.partitions[t] = p
	return err
}

// Allow lets the run go on.
func (r *Run) Allow(b Bounds) { r.log.gate.allow(b) }

// HasReached reports whether the run has read the files, and the streams as far as some bounds that it was allowed. It fails if the run has.
func (r *Run) HasReached(b Bounds) (bool, error) {
	select {
	case <-r.done:
		return r.failure == nil, r.failure
	default:
		return r.log.gate.hasReached(b), nil
	}
}

// Wait returns the tasks' last commits, once the run has come to its last bounds.
func (r *Run) Wait(ctx context.Context) (*task.LastCommits, error) {
	<-r.done
	if r.failure != nil {
		return nil, r.failure
	}
	return driver.New(r.Job, r.log, machine.Clock{}).LastCommits(ctx)
}

// Partition implements task.Predecessor.
func (r *Run) Partition(t wire.Task) (*task.Partition, error) { return r.partitions[t], nil }

// Publisher implements task.Predecessor.
func (r *Run) Publisher() (*task.Publisher, error) { return r.publisher, nil }

// EachResult calls send with each run of the results and the rejects that were kept, in their order.
func (r *Run) EachResult(send func(wire.Cargo, []state.Block) error) error {
	return r.log.results.each(send)
}

// Close stops the tasks, and frees what they hold.
func (r *Run) Close() {
	r.stop(nil)
	<-r.done
	for _, p := range r.partitions {
		p.Close()
	}
	if r.publisher != nil {
		r.publisher.Close()
	}
	r.log.results.close()
}
