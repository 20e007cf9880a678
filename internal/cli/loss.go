package cli

import (
	"context"
	"strings"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/input"
	"github.com/riffle/riffle/internal/wire"
)

// passLoss takes a job that has stopped on lost input past that, if it is deployed again unchanged.
func (f *replaceFlags) passLoss(ctx context.Context, conn *broker.Conn, job *input.Job) (replaced bool, err error) {
	old, err := conn.Open(ctx, job.Name)
	if err != nil || old.Fingerprint != job.Fingerprint || old.Ending {
		return false, nil //nolint:nilerr // the deploy meets the same error, or has nothing to go past
	}
	switch {
	case (old.Loss == wire.InputLoss || old.Loss == wire.Renamed) && f.replace:
		return true, f.run(ctx, conn, job)
	case old.Loss == wire.SourceLoss && (f.replace || !f.unattended):
		cause, _, _ := strings.Cut(old.Failure, "; `")
		f.say("note: %s; the job goes on past all that is missing now, and `riffle status` counts it", cause)
		return false, old.Waive(ctx)
	}
	return false, nil
}
