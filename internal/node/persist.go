package node

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
)

// persist calls try until it succeeds or gives a fault, or ctx ends. It warns of errors that last.
func persist(ctx context.Context, log *slog.Logger, try func() error) error {
	return persistLoudly(ctx, log, try, func(error) error { return nil })
}

// persistLoudly is persist, and also calls complain with each error once they have lasted.
// It gives up with the error of complain, if that has one.
func persistLoudly(ctx context.Context, log *slog.Logger, try func() error, complain func(error) error) error {
	const (
		shortest, longest = 20 * time.Millisecond, time.Second
		// A try that ran for steady has nothing to do with the errors before it.
		steady    = 15 * time.Second
		lasting   = 3 * time.Second
		warnEvery = time.Minute
	)
	var wait time.Duration
	var since, warned time.Time
	for {
		began := time.Now()
		err := try()
		if _, fault := errors.AsType[*task.Fault](err); err == nil || fault || ctx.Err() != nil {
			return errors.Join(context.Cause(ctx), err)
		}
		if wait == 0 || time.Since(began) > steady {
			wait, since = shortest, time.Now()
		}
		log.Debug("starting again", "cause", err)
		if time.Since(since) > lasting {
			if fault := complain(err); fault != nil {
				return fault
			}
			if time.Since(warned) > warnEvery {
				log.Warn("trying again", "cause", err)
				warned = time.Now()
			}
		}
		// Tasks that have taken one another's room must not try again together.
		if err := broker.Sleep(ctx, wait-rand.N(wait/2)); err != nil {
			return err
		}
		wait = min(2*wait, longest)
	}
}
