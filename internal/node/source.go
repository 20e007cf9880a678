package node

import (
	"context"
	"errors"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// source reads a user's stream, whose limits may drop messages from under a reader with no error.
// A filter skips messages too, so a gap is innocent only if the stream still reaches back to it.
type source struct {
	*broker.Reader
	wire.Source
	store broker.Store
	// gap is the first message that was skipped since the last look at the stream, or 0.
	gap wire.Sequence
	// forgiven is the last message whose loss is none: a job that starts at the beginning of a
	// stream which is at its limit would otherwise never get going.
	forgiven wire.Sequence
}

func openSource(ctx context.Context, w *worker) (_ *source, err error) {
	s := &source{Source: w.job.Sources[w.task.Index-w.job.Lanes], store: w.store}
	position := w.journal.Last.Lane.Source
	if position == s.After {
		s.forgiven = s.Last
	}
	extent, err := s.store.Extent(ctx, s.Stream)
	if err != nil {
		return nil, s.explain(err)
	}
	if s.gap = position + 1; extent.Last <= position {
		s.gap = 0
	}
	if err := s.judge(extent); err != nil {
		return nil, err
	}
	s.Reader, err = s.store.Follow(ctx, s.Stream, position, s.Subject)
	return s, s.explain(err)
}

func (s *source) explain(err error) error {
	if errors.Is(err, broker.ErrNoStream) {
		return task.Faultf("the stream %s, which the job reads, has been deleted", s.Stream)
	}
	return err
}

func (s *source) skipped(from, to wire.Sequence) {
	if to > from && s.gap == 0 {
		s.gap = from + 1
	}
}

func (s *source) took(m *broker.Message) bool {
	s.skipped(s.Position, m.Sequence-1)
	return s.Took(m)
}

func (s *source) check(ctx context.Context) (drained bool, err error) {
	position := s.Position
	if _, drained, err = s.Check(ctx); err != nil || !drained {
		return false, s.explain(err)
	}
	s.skipped(position, s.Position)
	return true, s.verify(ctx)
}

// verify makes sure that nothing was lost among what has been skipped.
func (s *source) verify(ctx context.Context) error {
	if s.gap == 0 {
		return nil
	}
	extent, err := s.store.Extent(ctx, s.Stream)
	if err != nil {
		return s.explain(err)
	}
	return s.judge(extent)
}

func (s *source) judge(extent broker.Extent) error {
	if extent.Created.UnixNano() != s.Created {
		return task.Faultf("the stream %s, which the job reads, has been deleted and made anew", s.Stream)
	}
	if from := max(s.gap, s.forgiven+1); s.gap != 0 && extent.First > from {
		return task.Faultf("input was lost: %d messages of the stream %s (%d to %d) were dropped before the job had read them, and any of them may have been on %s",
			extent.First-from, s.Stream, from, extent.First-1, s.Subject)
	}
	s.gap = 0
	return nil
}
