package driver

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/record"
)

// nextUpdate returns when the reader is to begin an update, if it is.
func (r *readerAttempt) nextUpdate() (_ time.Time, due bool) {
	p, publishes := r.reader.(*publisher)
	if !publishes || r.BatchesOnly {
		return time.Time{}, false
	}
	at, due := p.NextUpdate(r.UpdateGap)
	if !due {
		return time.Time{}, false
	}
	now := r.clock.Now()
	wait := time.Duration(max(at, instantOf(now)) - instantOf(now))
	if wait > r.UpdateGap && r.journal.Last.Began > instantOf(now) {
		// The last was begun by a clock that is ahead of this one.
		return r.started.Add(r.UpdateGap), true
	}
	return now.Add(wait), true
}

// instantOf counts a stopped clock's zero time as 1970.
func instantOf(t time.Time) record.Instant {
	if t.IsZero() {
		return 0
	}
	return record.Instant(t.UnixNano())
}

func (r *readerAttempt) updateIfDue(ctx context.Context) (bool, error) {
	at, due := r.nextUpdate()
	if !due || r.clock.Now().Before(at) {
		return false, nil
	}
	r.reader.(*publisher).BeginUpdate(instantOf(r.clock.Now()))
	return true, r.commit(ctx, false)
}
