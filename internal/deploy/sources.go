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
		var own []wire.Source
		if in.Live.Table {
			own = make([]wire.Source, 1)
			own[0], err = c.findTable(ctx, &in.Live)
		} else {
			own, err = SubjectSources(ctx, c.Conn, &in.Live, c.createShared)
		}
		if err != nil {
			return nil, err
		}
		for _, source := range own {
			if source.Asked != "" {
				c.notes = append(c.notes, fmt.Sprintf("the stream %s stores %s as %s, which is then the records' subject", source.Stream, source.Asked, source.Subject))
			}
			source.Input = input
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// NoStream is called with a subject that no stream takes. It may return the name of one that it has created.
type NoStream func(ctx context.Context, subject string) (string, error)

// SubjectSources returns a lane for each subject of an input that is no table.
func SubjectSources(ctx context.Context, conn *broker.Conn, live *plan.Live, noStream NoStream) (sources []wire.Source, err error) {
	subjects := live.Subjects
	if subjects == nil && live.Stream != "" {
		subjects = []string{broker.AllRecords(live.Stream)}
	}
	for i, subject := range subjects {
		if other := slices.IndexFunc(subjects[:i], func(s string) bool { return broker.Overlap(s, subject) }); other >= 0 {
			return nil, broker.Unfit("the subjects %s and %s overlap, so some records would be read twice", live.TokensOf(other).In(subjects[other]), live.TokensOf(i).In(subject))
		}
	}
	for i, subject := range subjects {
		request := broker.SourceRequest{Stream: live.Stream, Subject: subject, Tokens: live.TokensOf(i), Named: live.Stream != "", SkipsGaps: live.SkipsGaps,
			StartNew: live.StartNew, StartAt: live.StartAt}
		if !request.Named {
			if request.Stream, err = streamFor(ctx, conn, subject, noStream); err != nil {
				return nil, err
			}
		}
		source, err := conn.NewSource(ctx, request)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(sources, func(s wire.Source) bool {
			return s.Stream == source.Stream && broker.Overlap(s.Subject, source.Subject)
		}) {
			return nil, broker.Unfit("the stream %s stores %s as %s, so some records would be read twice", source.Stream, subject, source.Subject)
		}
		sources = append(sources, source)
	}
	return sources, nil
}

func streamFor(ctx context.Context, conn *broker.Conn, subject string, noStream NoStream) (string, error) {
	if job, ok := strings.CutPrefix(subject, "riffle."); ok {
		job, _, _ = strings.Cut(job, ".")
		return "", broker.Unfit("%s is a job's subject; to read that job's results, add `stream: riffle_%s_results`", subject, job)
	}
	if name, err := conn.StreamTaking(ctx, subject); name != "" || err != nil {
		return name, err
	}
	return noStream(ctx, subject)
}

// createShared is a NoStream.
func (c *candidate) createShared(ctx context.Context, subject string) (string, error) {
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
	c.notes = append(c.notes, fmt.Sprintf("no stream held %s, so it now has %s, which keeps messages for 7 days and which other jobs can share; "+
		"it gives no acks, so publish there without waiting for one", subject, name))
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
