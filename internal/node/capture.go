package node

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/broker"
)

// warnOfCapture logs each stream that comes to listen on the output of a job that does not guard it, until ctx ends.
func (j *hostedJob) warnOfCapture(ctx context.Context) {
	const every = 5 * time.Second
	for said := ""; !j.ReservesSubjects; {
		if cause := j.store.Captured(ctx); cause != "" && cause != said {
			j.log.Error("another stream loses results", "cause", cause)
			said = cause
		}
		if broker.Sleep(ctx, every) != nil {
			return
		}
	}
}
