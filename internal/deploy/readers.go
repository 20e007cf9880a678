package deploy

import (
	"cmp"
	"context"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/migrate"
	"github.com/riffle/riffle/internal/wire"
)

// Reader is a job that reads another's results.
type Reader struct {
	Job string
	// Sink is the bucket or the subject where it reads them, or nil for the results stream.
	Sink *wire.Sink
}

// Readers returns the other jobs that read a job's results, by name. It leaves out what it cannot look at.
func Readers(ctx context.Context, conn *broker.Conn, name string) (readers []Reader) {
	jobs, _ := conn.LoadableJobs(ctx)
	own := &wire.Deployment{Name: name}
	if i := slices.IndexFunc(jobs, func(job broker.Store) bool { return job.Name == name }); i >= 0 {
		own, jobs = jobs[i].Deployment, slices.Concat(jobs[:i], jobs[i+1:])
	}
	slices.SortFunc(jobs, func(a, b broker.Store) int { return cmp.Compare(a.Name, b.Name) })
	for _, job := range jobs {
		if slices.ContainsFunc(job.Sources, func(s wire.Source) bool { return s.Stream == own.ResultsStream() }) {
			readers = append(readers, Reader{Job: job.Name})
		}
		for _, sink := range own.Sinks() {
			if !sink.Ended && readsSink(ctx, job, &sink) {
				readers = append(readers, Reader{Job: job.Name, Sink: &sink})
			}
		}
	}
	return readers
}

func readsSink(ctx context.Context, job broker.Store, sink *wire.Sink) bool {
	if sink.Bucket == "" {
		template, err := wire.ParseSubjectTemplate(sink.Subject)
		return err == nil && readsFilter(ctx, job, template.Filter())
	}
	if readsFilter(ctx, job, bucketFilter(sink.Bucket)) {
		return true
	}
	graph, err := migrate.Load(ctx, job)
	return err == nil && slices.Contains(graph.Buckets(), sink.Bucket)
}

func readsFilter(ctx context.Context, job broker.Store, filter string) bool {
	return slices.ContainsFunc(job.Sources, func(source wire.Source) bool {
		reads, _ := job.Reaches(ctx, filter, &source)
		return reads
	})
}
