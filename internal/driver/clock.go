package driver

import (
	"context"
	"time"
)

// Clock is the time of a process, and the only place where a driver waits for anything but an answer of its Log.
type Clock interface {
	Now() time.Time
	// Wait returns when one of the signals has come, or at a deadline unless that is zero. It fails only when ctx ends.
	Wait(ctx context.Context, deadline time.Time, signals Signals) error
}

// Signal has come when a receive from it succeeds. A nil Signal never comes.
type Signal = <-chan struct{}

// Signals are as many as a task waits for at once.
type Signals [3]Signal

func (d *Driver) since(t time.Time) time.Duration { return d.clock.Now().Sub(t) }

// handler deals with one kind of event if that is due, and does not wait for it.
type handler func(context.Context) (handled bool, err error)

// serve gives each handler a turn, so that none starves another, and calls wait after a round with nothing to do.
func serve(ctx context.Context, wait func(context.Context) error, handlers ...handler) error {
	for ctx.Err() == nil {
		idle := true
		for _, handle := range handlers {
			handled, err := handle(ctx)
			if err != nil {
				return err
			}
			idle = idle && !handled
		}
		if idle {
			if err := wait(ctx); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}
