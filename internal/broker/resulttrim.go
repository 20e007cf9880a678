package broker

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// TrimResults deletes the results that are older than the job keeps them, but neither its table's last snapshot
// nor what a sink has yet to deliver. It returns how long it is until the oldest that is left may go, or 0 if that is not known.
//
// It goes by what is committed, and by an end that the stream had while the job was still this deployment. So a stale node does no harm.
func (s Store) TrimResults(ctx context.Context) (next time.Duration, err error) {
	extent, err := s.Extent(ctx, s.ResultsStream())
	if err != nil {
		return 0, err
	}
	keep := s.Outputs.Keep
	if extent.Messages == 0 {
		return keep, nil
	}
	if age := time.Duration(extent.Now - extent.FirstStored); age < keep {
		return keep - age, nil
	}
	through, err := s.unneeded(ctx, extent.Last)
	if err != nil || through < extent.First {
		return 0, err
	}
	old, err := s.LastBefore(ctx, s.ResultsStream(), extent.Now.UTC().Add(-keep))
	if err != nil {
		return 0, err
	}
	if now, _, err := s.Job(ctx, s.Name); now == nil || now.ID != s.ID {
		return 0, err
	}
	return 0, s.Trim(ctx, s.ResultsStream(), min(through, old)+1)
}

// unneeded returns the last result, up to a limit, that the table and the sinks can do without.
func (s Store) unneeded(ctx context.Context, through wire.Sequence) (wire.Sequence, error) {
	if s.Outputs.Updates {
		before, err := Changelog{s}.BeforeSnapshot(ctx)
		if err != nil {
			return 0, err
		}
		through = min(through, before)
	}
	for _, sink := range s.Sinks() {
		// A sink that was replaced because it is stuck must not hold the stream for good.
		if sink.Ended {
			continue
		}
		state, _, err := s.SinkLog(&sink).Load(ctx)
		switch {
		case err != nil:
			return 0, err
		case state != nil:
			through = min(through, state.Position)
		case !sink.Table:
			through = min(through, sink.After)
		}
	}
	return through, nil
}
