package broker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/wire"
)

// rejectsAtOnce is how many rejects one call deletes, where each takes a request. They make room for an abort's empty messages.
const rejectsAtOnce = pipelineMessages

// ClearRejects deletes some rejects of the first batch that is Uncleared, and reports whether it has more.
func (s Store) ClearRejects(ctx context.Context) (more bool, err error) {
	if len(s.Uncleared) == 0 {
		return false, nil
	}
	empty := s.Uncleared[0]
	if more, err := s.dropRejectsBefore(ctx, empty, rejectsAtOnce); more || err != nil {
		return more, err
	}
	return false, s.WithReserve(ctx, func() error {
		return s.Change(ctx, func(d *wire.Deployment) {
			d.Uncleared = slices.DeleteFunc(d.Uncleared, func(other wire.Sequence) bool { return other == empty })
		})
	})
}

// dropRejectsBefore is dropRejects for the batch whose last empty message is at a sequence, if one is.
func (s Store) dropRejectsBefore(ctx context.Context, empty wire.Sequence, most int) (more bool, err error) {
	extent, err := s.Extent(ctx, s.ResultsStream())
	if err != nil || empty == 0 {
		return false, err
	}
	m, err := s.head(ctx, &extent, request{Sequence: empty, NextOn: s.Public("batch.>")})
	if m == nil || m.Sequence != empty {
		return false, err
	}
	r, err := s.parseResult(m)
	if err != nil || r.First == 0 {
		return false, err
	}
	return s.dropRejects(ctx, r.First, empty, most)
}

// dropRejects deletes the rejects of a batch that has all the results from first to below, and
// reports whether there are more that it can delete.
//
// All rejects have one subject, and a purge has no lower bound. So behind earlier rejects the batch's
// go one by one, up to a number, or stay if this user or the stream does not allow that. The last goes
// first, so that readers find one hole, which ends at what accounts for it.
func (s Store) dropRejects(ctx context.Context, first, below wire.Sequence, most int) (more bool, err error) {
	stream, subject := s.ResultsStream(), s.Public("rejects")
	extent, err := s.Extent(ctx, stream)
	// Where the batch's rows stay, the hole would end at one of those.
	if err != nil || extent.Settings.config.DenyPurge {
		return false, err
	}
	// next returns the first reject from a sequence on, or below if there is none before that.
	next := func(from wire.Sequence) (wire.Sequence, error) {
		m, err := s.head(ctx, &extent, request{Sequence: from, NextOn: subject})
		if m == nil {
			return below, err
		}
		return min(m.Sequence, below), nil
	}
	oldest, err := next(1)
	switch {
	case err != nil || oldest == below:
		return false, err
	case oldest >= first:
		return false, s.purge(ctx, stream, subject, below)
	case extent.Settings.config.DenyDelete:
		return false, nil
	}
	// A batch's rejects come before its rows, and this finds where they end.
	end := first
	for high := below; end < high; {
		middle := end + (high-end)/2
		found, err := next(middle)
		switch {
		case err != nil:
			return false, err
		case found < below:
			end = found + 1
		default:
			high = middle
		}
	}
	for ; end > first && most > 0; end, most = end-1, most-1 {
		refusal := s.deleteMessage(ctx, stream, end-1)
		if errors.Is(refusal, errNoPermission) {
			return false, nil
		}
		if refusal == nil {
			continue
		}
		if found, err := next(end - 1); err != nil || found == end-1 {
			return false, errors.Join(refusal, err)
		}
		// Another is deleting them too, and is quicker alone.
		return true, Sleep(ctx, time.Second)
	}
	return end > first, nil
}
