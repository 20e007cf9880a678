// Package machine gives a driver what it needs of the machine that it runs on: the time, and a file to spill to.
package machine

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/driver"
)

// Clock is the real driver.Clock.
type Clock struct{}

// Now returns the time.
func (Clock) Now() time.Time { return time.Now() }

// Wait returns when one of the signals has come, or at a deadline unless that is zero.
func (Clock) Wait(ctx context.Context, deadline time.Time, signals driver.Signals) error {
	var due <-chan time.Time
	if !deadline.IsZero() {
		timer := time.NewTimer(time.Until(deadline))
		defer timer.Stop()
		due = timer.C
	}
	select {
	case <-signals[0]:
	case <-signals[1]:
	case <-signals[2]:
	case <-due:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}
