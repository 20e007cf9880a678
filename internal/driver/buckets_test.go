package driver_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/jobfile"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/memlog"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// changingBuckets has, each time that it is asked, the number of that question under the key k.
type changingBuckets struct {
	*memlog.Buckets
	questions atomic.Int64
}

func (b *changingBuckets) Fresh(ctx context.Context, name string) (*ops.Bucket, error) {
	var next ops.BucketBuilder
	next.Put("k", fmt.Appendf(nil, `{"question":%d}`, b.questions.Add(1)))
	b.Set(name, next.Snapshot())
	return b.Buckets.Fresh(ctx, name)
}

// resultsLog hands over the rows of a memlog.
type resultsLog struct {
	*memlog.Log
	rows chan string
}

func (l resultsLog) OpenResults(ctx context.Context) (driver.ResultWriter, error) {
	return memlog.NewResultWriter(0, func(r *wire.Result) error {
		for row := range strings.Lines(string(r.Data)) {
			select {
			case l.rows <- strings.TrimSpace(row):
			case <-ctx.Done():
			}
		}
		return nil
	}), nil
}

// lookupJob runs a job in memory, whose tasks commit in the middle of a record with many rows.
type lookupJob struct {
	*testing.T
	ctx     context.Context
	job     *task.Job
	log     resultsLog
	buckets changingBuckets
}

func newLookupJob(t *testing.T, steps string) *lookupJob {
	graph := must(jobfile.Load("job.yaml", []byte("steps: "+steps), jobfile.Files{}))
	d := &wire.Deployment{Name: "job", ID: "id", Format: wire.Version, Lanes: 1, Stages: len(graph.Stages), Edges: graph.Edges(),
		Partitions: 1, Replicas: 1, FrameStreams: 1, MessageBytes: 1 << 20}
	job := &task.Job{Deployment: d, Graph: graph, Memory: driver.StoreMemory(1<<30, nil), Limits: driver.Limits(graph, d, 1<<30)}
	job.Limits.CombineBytes = 32 << 10
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	log := memlog.New(job, func() record.Instant { return record.Instant(time.Now().UnixNano()) })
	return &lookupJob{T: t, ctx: ctx, job: job, log: resultsLog{log, make(chan string)}, buckets: changingBuckets{Buckets: memlog.NewBuckets(nil)}}
}

func (j *lookupJob) start() {
	d := driver.New(j.job, j.log, machine.Clock{})
	d.Buckets = &j.buckets
	var tasks sync.WaitGroup
	j.Cleanup(tasks.Wait)
	for _, t := range j.job.Tasks() {
		tasks.Go(func() {
			if err := d.Run(j.ctx, t); !errors.Is(err, context.Canceled) {
				j.Error(err)
			}
		})
	}
}

func (j *lookupJob) publish(subject, data string) {
	if err := j.log.Append(j.job.InputStream(), &memlog.Message{Subject: j.job.Public(subject), Data: []byte(data)}); err != nil {
		j.Fatal(err)
	}
}

// question returns the one that the next row has the answer to.
func (j *lookupJob) question() (n int64) {
	select {
	case row := <-j.log.rows:
		must(fmt.Sscanf(row, `{"question":%d`, &n))
	case <-j.ctx.Done():
		j.Fatal("no row has come")
	}
	return n
}

const lookupQuestion = "{lookup: {kv: b, value: k}}, {select: [question]}"

func TestATaskAsksForItsBucketAfterAMessageIsStored(t *testing.T) {
	for _, steps := range []string{"[" + lookupQuestion + "]", "[{distinct: k}, " + lookupQuestion + "]"} {
		j := newLookupJob(t, steps)
		j.start()
		for range 20 {
			before := j.buckets.questions.Load()
			j.publish("in", `{"k":"k"}`)
			j.publish("end", "")
			if got := j.question(); got <= before {
				t.Fatalf("%s: a record that came after question %d has the answer to %d", steps, before, got)
			}
		}
	}
}

func TestALaneAsksOnceForABurst(t *testing.T) {
	const messages = 1000
	j := newLookupJob(t, "["+lookupQuestion+"]")
	for range messages {
		j.publish("in", `{"k":"k"}`)
	}
	j.start()
	for range messages {
		j.question()
	}
	if asked := j.buckets.questions.Load(); asked > 20 {
		t.Errorf("%d messages took %d questions", messages, asked)
	}
}

func TestARecordThatSpansCommitsSeesOneValue(t *testing.T) {
	const rows = 20_000
	j := newLookupJob(t, "[{explode: {k: keys}}, "+lookupQuestion+"]")
	j.start()
	j.publish("in", `{"keys":["k"`+strings.Repeat(`,"k"`, rows-1)+"]}")
	first := j.question()
	for range rows - 1 {
		if got := j.question(); got != first {
			t.Fatalf("the record has the answers to the questions %d and %d", first, got)
		}
	}
	if last := must(j.log.LastCommit(j.ctx, wire.Task{})); last.Number < 2 {
		t.Errorf("the lane has made %d commits", last.Number)
	}
}
