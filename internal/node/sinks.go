package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// startOutputs runs the job's sinks and trims its results, until ctx ends. The publisher's owner does that.
func (j *hostedJob) startOutputs(ctx context.Context, goroutines *sync.WaitGroup) {
	for _, s := range j.Sinks() {
		goroutines.Go(func() { j.fail(ctx, j.keepSink(ctx, &s)) })
	}
	if j.TrimsResults() {
		goroutines.Go(func() { _ = persist(ctx, j.log, func() error { return j.trimResults(ctx) }) }) // it ends only with ctx
	}
}

// keepSink tells of errors that last. The job itself goes on meanwhile, and its results wait.
func (j *hostedJob) keepSink(ctx context.Context, s *wire.Sink) error {
	return persistLoudly(ctx, j.log.With("output", s.String()), func() error { return broker.Explain(j.runSink(ctx, s)) }, func(cause error) error {
		j.complaint.Make(j.store, fmt.Sprintf("the output to %s is held up: %s", s, cause))
		return nil
	})
}

func (j *hostedJob) runSink(ctx context.Context, s *wire.Sink) error {
	t := &sink.Task{Sink: *s, Job: j.Name, Series: j.Outputs.Series, Log: j.store.SinkLog(s), Memory: j.job.Memory}
	if s.Bucket != "" {
		return t.RunBucket(ctx, j.store.SinkBucket(s.Bucket))
	}
	template, err := wire.ParseSubjectTemplate(s.Subject)
	if err != nil {
		return task.Faultf("the stored job no longer loads: %w", err)
	}
	return t.RunSubject(ctx, template, j.store.SinkSubjects(template))
}

func (j *hostedJob) trimResults(ctx context.Context) error {
	const looksInKeep, shortest, longest = 10, 200 * time.Millisecond, time.Minute
	pause := min(max(j.Outputs.Keep/looksInKeep, shortest), longest)
	for {
		next, err := j.store.TrimResults(ctx)
		if err != nil {
			return fmt.Errorf("cannot delete old results: %w", broker.Explain(err))
		}
		if err := broker.Sleep(ctx, max(next, pause)); err != nil {
			return err
		}
	}
}
