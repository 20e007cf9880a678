package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/plan"
	"github.com/riffle/riffle/internal/wire"
)

// findSources returns a lane for each of the job's live subjects.
func (c *candidate) findSources(ctx context.Context) (sources []wire.Source, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for input, in := range c.job.Graph.Inputs {
		if in.Live.Table {
			source, err := c.findTable(ctx, &in.Live)
			if err != nil {
				return nil, err
			}
			source.Input = input
			sources = append(sources, source)
			continue
		}
		subjects := in.Live.Subjects
		if subjects == nil && in.Live.Stream != "" {
			subjects = []string{broker.AllRecords(in.Live.Stream)}
		}
		for i, subject := range subjects {
			if other := slices.IndexFunc(subjects[:i], func(s string) bool { return broker.Overlap(s, subject) }); other >= 0 {
				return nil, broker.Unfit("the subjects %s and %s overlap, so some records would be read twice", subjects[other], subject)
			}
		}
		for _, subject := range subjects {
			source, err := c.findSource(ctx, &in.Live, subject)
			if err != nil {
				return nil, err
			}
			source.Input = input
			if slices.ContainsFunc(sources, func(s wire.Source) bool {
				return s.Input == input && s.Stream == source.Stream && broker.Overlap(s.Subject, source.Subject)
			}) {
				return nil, broker.Unfit("the stream %s stores %s as %s, so some records would be read twice", source.Stream, subject, source.Subject)
			}
			sources = append(sources, source)
		}
	}
	return sources, nil
}

func (c *candidate) findSource(ctx context.Context, live *plan.Live, subject string) (source wire.Source, err error) {
	request := broker.SourceRequest{Stream: live.Stream, Subject: subject, Named: live.Stream != "", SkipsGaps: live.SkipsGaps,
		StartNew: live.StartNew, StartAt: live.StartAt}
	if !request.Named {
		if request.Stream, err = c.streamFor(ctx, subject); err != nil {
			return source, err
		}
	}
	source, err = c.NewSource(ctx, request)
	if source.Asked != "" {
		c.notes = append(c.notes, fmt.Sprintf("the stream %s stores %s as %s, which is then the records' subject", source.Stream, subject, source.Subject))
	}
	return source, err
}

// streamFor returns the name of the stream that takes a subject, and creates one if there is none.
func (c *candidate) streamFor(ctx context.Context, subject string) (string, error) {
	if job, ok := strings.CutPrefix(subject, "riffle."); ok {
		job, _, _ = strings.Cut(job, ".")
		return "", broker.Unfit("%s is a job's subject; to read that job's results, add `stream: riffle_%s_results`", subject, job)
	}
	if name, err := c.StreamTaking(ctx, subject); name != "" || err != nil {
		return name, err
	}
	name, err := broker.SharedStream(subject)
	if err != nil {
		return "", err
	}
	existed, err := c.CreateShared(ctx, name, subject, c.sharedBytes())
	// Another deploy's stream is not this one's to delete. After an error, there may be one that is.
	if !existed {
		c.Shared = append(c.Shared, name)
	}
	if err != nil {
		return "", err
	}
	c.notes = append(c.notes, fmt.Sprintf("no stream held %s, so it now has %s, which keeps messages for 7 days and which other jobs can share", subject, name))
	return name, nil
}

// deleteShared deletes the streams that the candidate has created on users' subjects, unless a
// stored job reads them. Those of the deployment whose ID is givenUp do not count.
func (c *candidate) deleteShared(ctx context.Context, givenUp string) error {
	if c.Shared == nil {
		return nil
	}
	jobs, all, err := c.Jobs(ctx)
	// A job that cannot be read may read any of them.
	if err != nil || !all {
		return err
	}
	unread := slices.Clone(c.Shared)
	for _, job := range jobs {
		for d := job.Deployment; d != nil && d.ID != givenUp; d = d.Next {
			for _, source := range d.Sources {
				unread = slices.DeleteFunc(unread, func(name string) bool { return name == source.Stream })
			}
		}
	}
	for _, name := range unread {
		if err := c.DeleteStream(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
