package status

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// DescribeBatch says what an open batch waits for.
func DescribeBatch(p *wire.Progress) string {
	if p.Failure != "" {
		return fmt.Sprintf("the batch %s is failing: %s", p.Batch, p.Failure)
	}
	for part := 1; part <= max(p.Of, 1); part++ {
		switch {
		case slices.Contains(p.Marked, part):
		case p.Of > 1:
			return fmt.Sprintf("part %d/%d of the batch %s has not ended", part, p.Of, p.Batch)
		default:
			return fmt.Sprintf("the batch %s has had no marker yet", p.Batch)
		}
	}
	return fmt.Sprintf("the batch %s has its markers, and is being reduced or lacks a numbered message", p.Batch)
}

// whyBatchesGaveNothing returns what Why ends in for a job that has had only batches.
func (j *Job) whyBatchesGaveNothing() string {
	switch t := j.Totals; {
	case t.Results > 0:
		return ""
	case t.Rejected > 0:
		return fmt.Sprintf("; its batches gave no row, and had %s of %s rejected", humanize.Comma(t.Rejected), Count(uint64(t.Read), "record"))
	default:
		return fmt.Sprintf("; its batches gave no row for their %s", Count(uint64(t.Read), "record"))
	}
}

// WhyNoBatch says why a job has not ended a batch, or returns "" if it has.
func (o *Observer) WhyNoBatch(ctx context.Context, name string, batch wire.BatchID) (string, error) {
	// A batch moves from the input to the lanes' commits, to the publisher's and to the results.
	// Each is asked after the one before, so the batch cannot slip between two of them.
	before, err := o.Job(ctx, name)
	if err != nil {
		return "", err
	}
	j, err := o.Job(ctx, name)
	if err != nil {
		return "", err
	}
	store := broker.Store{Conn: o.conn, Deployment: j.Deployment}
	open := slices.IndexFunc(j.OpenBatches, func(p wire.Progress) bool { return p.Batch == batch })
	why := j.Why
	switch {
	// Reducing a large batch puts the stages behind.
	case j.State != Running && (j.State != Behind || open < 0 || j.Stages[0].State == Behind):
	case open >= 0:
		why = DescribeBatch(&j.OpenBatches[open])
	default:
		if why, err = j.whyUnlisted(ctx, store, batch, before.slowest(0).Backlog+j.slowest(0).Backlog > 0); err != nil {
			return "", err
		}
	}
	if done, err := store.Summary(ctx, batch); done != nil || err != nil {
		return "", err
	}
	return why, nil
}

// whyUnlisted looks for a batch in the lanes' commits that the publisher's last does not cover.
func (j *Job) whyUnlisted(ctx context.Context, store broker.Store, batch wire.BatchID, hasInput bool) (string, error) {
	const maxCommits = 1000
	job, position := &task.Job{Deployment: j.Deployment}, j.Tasks[len(j.Tasks)-1].last.Position
	for range maxCommits {
		m, err := store.NextLaneCommit(ctx, position)
		switch {
		case err != nil:
			return "", err
		case m != nil:
		case len(j.OpenBatches) >= wire.MaxListedBatches:
			return fmt.Sprintf("the job has many open batches, and %s is not among the first %d", batch, len(j.OpenBatches)), nil
		case hasInput:
			return fmt.Sprintf("the batch %s is not in the input that the job has read so far", batch), nil
		default:
			return fmt.Sprintf("the job has not heard of the batch %s, or has forgotten it with its results", batch), nil
		}
		commit, err := job.DecodeCommit(m.Data)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(commit.Lane.Batches, func(a wire.Admission) bool { return a.Batch == batch }) {
			return fmt.Sprintf("the lanes have read the batch %s, and the publisher is still working towards it", batch), nil
		}
		position = m.Sequence
	}
	return "the publisher is far behind the lanes", nil
}
