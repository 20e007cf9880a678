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
func (j *hostedJob) findDefect(ctx context.Context) error {
	defects, _ := j.store.Inspect(ctx)
	if len(defects) > 0 && defects[0].Gone && broker.Sleep(ctx, goneFor) == nil {
		defects, _ = j.store.Inspect(ctx)
	}
	if len(defects) == 0 {
		return nil
	}
	return &task.Fault{Cause: j.store.Advised(defects[0])}
}

// explainPermanent turns an error that can never pass into a Fault that names the stream.
func (j *hostedJob) explainPermanent(ctx context.Context, err error) error {
	if !broker.IsPermanent(err) {
		return err
	}
	return cmp.Or(j.findDefect(ctx), error(&task.Fault{Cause: j.store.NameLimits(ctx, err)}))
}

// inspect finds the defects that no task runs into, such as purges that are denied. It returns a
// Fault, or the error of ctx. It makes no requests while the job is idle.
func (j *hostedJob) inspect(ctx context.Context) error {
	for {
		changed := j.driver.Changed()
		if err := errors.Join(j.findDefect(ctx), context.Cause(ctx)); err != nil {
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
