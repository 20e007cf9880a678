package broker

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/riffle/riffle/internal/wire"
)

// dropAllRejects deletes the rejects of a batch whose summary an AbortingWriter has stored.
func (s Store) dropAllRejects(ctx context.Context, done *wire.Result) error {
	if done.First != done.Sequence || done.Sequence == 1 {
		return nil
	}
	fetch, err := s.fetcher(ctx, s.ResultsStream())
	if err != nil {
		return err
	}
	m, err := fetch(request{Sequence: done.Sequence - 1, NextOn: s.Public("batch." + string(done.Batch) + ".>")})
	if m == nil || m.Sequence > done.Sequence {
		return err
	}
	empty, err := s.parseResult(m)
	if err != nil || empty.First == 0 {
		return err
	}
	return s.dropRejects(ctx, empty.First, empty.Sequence, math.MaxInt)
}

// dropRejects deletes the rejects of a batch that has all the results from first to below.
//
// All rejects have one subject, and a purge has no lower bound. So behind earlier rejects the batch's
// go one by one, up to a number, or stay if this user may not do that. The last goes first, so that
// readers find one hole, which ends at what accounts for it.
func (s Store) dropRejects(ctx context.Context, first, below wire.Sequence, most int) error {
	stream, subject := s.ResultsStream(), s.Public("rejects")
	extent, err := s.Extent(ctx, stream)
	if err != nil {
		return err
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
		return err
	case oldest >= first:
		return s.purge(ctx, stream, subject, below)
	}
	// A batch's rejects come before its rows, and this finds where they end.
	end := first
	for high := below; end < high; {
		middle := end + (high-end)/2
		found, err := next(middle)
		switch {
		case err != nil:
			return err
		case found < below:
			end = found + 1
		default:
			high = middle
		}
	}
	handle, err := attempt(ctx, s.Conn, func(ctx context.Context) (jetstream.Stream, error) { return s.js.Stream(ctx, stream) })
	if err != nil {
		return err
	}
	for ; end > first && most > 0; end, most = end-1, most-1 {
		_, refusal := attempt(ctx, s.Conn, func(ctx context.Context) (struct{}, error) { return struct{}{}, handle.DeleteMsg(ctx, uint64(end-1)) })
		if errors.Is(refusal, errNoPermission) {
			return nil
		}
		if refusal == nil {
			continue
		}
		if found, err := next(end - 1); err != nil || found == end-1 {
			return errors.Join(refusal, err)
		}
		// Another is deleting them too, and is quicker alone.
		if err := Sleep(ctx, time.Second); err != nil {
			return err
		}
		return s.dropRejects(ctx, first, below, most)
	}
	return nil
}
