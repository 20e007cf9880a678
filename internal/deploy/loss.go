package deploy

import (
	"context"
	"strings"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

// skipLoss takes a job that has stopped on lost input past that, if it is deployed again unchanged.
// It reports whether that takes a replace, which it leaves to the caller.
func skipLoss(ctx context.Context, conn *broker.Conn, job Job, o Options) (mustReplace bool, err error) {
	old, err := conn.Open(ctx, job.Graph.Name)
	if err != nil || old.Fingerprint != job.Graph.Fingerprint || old.Ending {
		return false, nil //nolint:nilerr // the deploy meets the same error, or has nothing to go past
	}
	switch {
	case (old.Loss == wire.InputLoss || old.Loss == wire.Renamed) && o.Replace:
		return true, nil
	case old.Loss == wire.SourceLoss && (o.Replace || !o.Unattended):
		cause, _, _ := strings.Cut(old.Failure, "; `")
		o.Observer.SkippingLoss(cause)
		return false, old.Change(ctx, waive)
	}
	return false, nil
}

// waive lets a job that has stopped on a loss in a user's stream go past all that is missing, once it tries again.
func waive(d *wire.Deployment) {
	if d.Loss == wire.SourceLoss {
		d.LossesAccepted++
	}
}
