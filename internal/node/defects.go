package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
)

const (
	// inspectEvery is how often the streams of a job that commits are inspected.
	inspectEvery = 10 * time.Second
	// goneFor is how long a stream must be missing to count as deleted.
	goneFor = 2 * time.Second
)

// findDefect returns a Fault if one of the job's own streams has a defect. Of a server that does not answer it finds none.
func (c *crew) findDefect(ctx context.Context) error {
	defects, _ := c.store.Inspect(ctx)
	if len(defects) > 0 && defects[0].Gone && broker.Sleep(ctx, goneFor) == nil {
		defects, _ = c.store.Inspect(ctx)
	}
	if len(defects) == 0 {
		return nil
	}
	return &task.Fault{Cause: c.store.Advised(defects[0])}
}

// explainPermanent turns an error that can never pass into a Fault that names the stream.
func (c *crew) explainPermanent(ctx context.Context, err error) error {
	if !broker.IsPermanent(err) || c.local != nil {
		return err
	}
	return cmp.Or(c.findDefect(ctx), error(&task.Fault{Cause: c.store.NameLimits(ctx, err)}))
}

// inspect finds the defects that no task runs into, such as purges that are denied. It returns a
// Fault, or the error of ctx. It makes no requests while the job is idle.
func (c *crew) inspect(ctx context.Context) error {
	for {
		changed := c.view(func(*task.Board) {})
		if err := errors.Join(c.findDefect(ctx), context.Cause(ctx)); err != nil {
			return err
		}
		if err := broker.Sleep(ctx, inspectEvery); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
