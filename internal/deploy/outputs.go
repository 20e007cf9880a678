package deploy

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/sink"
	"github.com/riffle/riffle/internal/wire"
)

// maxEndedSinks bounds those of earlier deployments that a job carries.
const maxEndedSinks = 16

func setOutputs(d *wire.Deployment, out *plan.Output) {
	var sinks []wire.Sink
	switch {
	case out.KV != "" && out.Update > 0:
		sinks = append(sinks, wire.Sink{Bucket: out.KV, Table: true})
	case out.KV != "":
		sinks = append(sinks, wire.Sink{Bucket: out.KV, Key: out.Key})
	}
	if out.Subject != "" {
		sinks = append(sinks, wire.Sink{Subject: out.Subject, PieceBytes: d.MessageBytes})
	}
	d.SetOutputs(out.Update > 0, out.Keep, sinks...)
}

// configureOutputs refuses outputs that cannot be written or that the job would read, takes over those of
// the job that it replaces, and creates its bucket. It needs the candidate's sizes and sources.
func (c *candidate) configureOutputs(ctx context.Context) error {
	out := &c.job.Graph.Output
	if err := c.checkSubject(ctx, out.Subject); err != nil {
		return err
	}
	if out.KV != "" {
		if err := c.checkFeedback(ctx, bucketFilter(out.KV), "in the bucket "+out.KV); err != nil {
			return err
		}
	}
	if c.replaces != nil {
		if err := c.inheritOutputs(ctx); err != nil {
			return err
		}
		if err := c.CreateSinkStream(ctx); err != nil {
			return err
		}
	}
	if out.KV == "" {
		return nil
	}
	bucket := c.SinkBucket(out.KV)
	if _, err := bucket.Open(ctx); err != nil {
		return err
	}
	if age := bucket.Settings().MaxAge(); age > 0 {
		c.notes = append(c.notes, fmt.Sprintf("the bucket %s has a TTL, so it loses a row that has not changed for %s", out.KV, age))
	}
	if slices.Contains(c.job.Graph.Buckets(), out.KV) {
		c.notes = append(c.notes, fmt.Sprintf("a lookup reads the bucket %s, which the job writes, so what it finds depends on timing", out.KV))
	}
	if out.Update > 0 {
		c.notes = append(c.notes, fmt.Sprintf("the bucket %s keeps the table of live traffic; the rows of a named batch do not go there", out.KV))
	}
	return nil
}

func bucketFilter(name string) string { return "$KV." + name + ".>" }

func (c *candidate) checkSubject(ctx context.Context, subject string) error {
	if subject == "" {
		return nil
	}
	template, err := wire.ParseSubjectTemplate(subject)
	if err != nil {
		return err
	}
	streams, err := c.SinkSubjects(template).Streams(ctx)
	if err != nil {
		return err
	}
	if streams == nil {
		c.notes = append(c.notes, fmt.Sprintf("no stream takes %s, so only subscribers that are there at the time get the rows", template.Filter()))
	}
	return c.checkFeedback(ctx, template.Filter(), "on "+subject)
}

// checkFeedback refuses a job that reads what it publishes on a filter.
func (c *candidate) checkFeedback(ctx context.Context, filter, where string) error {
	for _, source := range c.Sources {
		switch reads, err := c.Reaches(ctx, filter, &source); {
		case err != nil:
			return err
		case reads:
			return broker.Unwritable(fmt.Errorf("the job reads %s from the stream %s, so with its rows %s it would feed itself; give it an output that it does not read",
				source.AsAsked(), source.Stream, where))
		}
	}
	return nil
}

func (c *candidate) inheritOutputs(ctx context.Context) error {
	old := broker.Store{Conn: c.Conn, Deployment: c.replaces}
	reached := old.Published
	var unfinished []wire.Sink
	for _, s := range old.Sinks() {
		state, _, err := old.SinkLog(&s).Load(ctx)
		if err != nil && !errors.Is(err, broker.ErrNoStream) {
			return err
		}
		if state != nil {
			reached = max(reached, state.Position)
		}
		if !s.IsDone(state) && len(unfinished) < maxEndedSinks {
			unfinished = append(unfinished, s)
		}
		if !s.Ended && s.Bucket != "" && s.Bucket != c.job.Graph.Output.KV {
			c.notes = append(c.notes, fmt.Sprintf("the job no longer keeps the bucket %s, whose keys stay as they are at the replace", s.Bucket))
		}
	}
	// A results stream that was made anew has other messages under the old numbers.
	results, err := old.Extent(ctx, old.ResultsStream())
	if err == nil && results.Last >= reached {
		c.InheritOutputs(old.Deployment, unfinished)
	}
	return err
}

// repairOutputs creates again what a job that is deployed already needs for its outputs.
func repairOutputs(ctx context.Context, s broker.Store) error {
	for _, out := range s.Sinks() {
		if out.Bucket != "" && !out.Ended {
			if _, err := s.SinkBucket(out.Bucket).Open(ctx); err != nil {
				return err
			}
		}
	}
	return s.CreateSinkStream(ctx)
}

// clearBucket deletes the keys that a job which has stopped for good has in its bucket, unless that takes no writes at all.
func clearBucket(ctx context.Context, s broker.Store) error {
	for _, out := range s.Sinks() {
		if out.Bucket == "" || out.Ended {
			continue
		}
		err := sink.Clear(ctx, s.SinkBucket(out.Bucket), s.Name, s.Outputs.Series)
		if err != nil && !errors.Is(err, broker.ErrNoBucket) && !errors.Is(err, broker.ErrUnwritable) {
			return fmt.Errorf("cannot delete the job's keys in the bucket %s: %w; mend that or delete the bucket, and remove the job again", out.Bucket, broker.Explain(err))
		}
	}
	return nil
}
