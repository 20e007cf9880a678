package driver

import (
	"context"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/task"
)

// partition is a reader whose only effects are its commits.
type partition struct {
	*task.Partition
	attempt *attempt
}

func (a *attempt) runPartition(ctx context.Context) error {
	p := partition{task.NewPartition(a.job.Until(ctx.Err), a.journal.Last.Commit), a}
	defer p.Close()
	if err := a.loadCheckpoint(ctx, p); err != nil {
		return err
	}
	return a.runReader(ctx, p)
}

func (p partition) read(ctx context.Context, e *task.Entry, _ record.Instant, backlogged bool) error {
	p.Backlogged = backlogged
	return p.Read(e, func(step *task.Entry) error { return p.attempt.commit(ctx, step, nil) })
}

func (partition) send(context.Context) error               { return nil }
func (partition) flush(context.Context) error              { return nil }
func (partition) tidy(context.Context, bool) (bool, error) { return false, nil }
