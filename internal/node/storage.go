package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// tendEvery is how often a job's storage is looked after, while a batch is open or writes are refused.
	tendEvery = time.Second
	// markAgainAfter is how long an aborted batch may lack its summary before it gets another marker.
	markAgainAfter = 10 * time.Second
)

// storageMonitor gets a job out of storage that a batch has filled: it aborts that batch, sees
// aborts through, and keeps the job's reserve. Each node has one for each job, whether it holds
// tasks or not, since none can take a lease while storage is full.
type storageMonitor struct {
	driver *driver.Driver
	store  broker.Store
	log    *slog.Logger
	// refused has a write's error for want of room, if there has been one since the last look.
	refused <-chan error
	// marked is when each aborted batch last got a marker from this node.
	marked map[wire.BatchID]time.Time
	// pending and short are set while an abort is not finished, and while the reserve may lack a piece.
	pending, short bool
	// clearing is set while an aborted batch's rejects are being deleted, which makes room.
	clearing bool
	overflow overflow
	// unnoted is an abort that has deleted its batch's frames, and must be noted as soon as there is room.
	unnoted *wire.Abort
}

// run makes no requests while the job has no batch and its writes succeed.
func (s *storageMonitor) run(ctx context.Context) {
	s.pending, s.short = len(s.store.Aborted.Pending()) > 0, true
	for {
		var open bool
		changed := s.driver.View(func(c *task.LastCommits) {
			account := c.Last(s.store.Publisher()).Account
			open = account != nil && len(account.Open) > 0
		})
		var refusal error
		if open || s.pending || s.short || s.unnoted != nil || len(s.store.Uncleared) > 0 {
			select {
			case refusal = <-s.refused:
			default:
			}
		} else {
			s.overflow.before = 0
			select {
			case refusal = <-s.refused:
			case <-changed:
			case <-ctx.Done():
			}
		}
		// A job that was removed from full storage goes without a word.
		if err := s.tend(ctx, open, refusal); errors.Is(err, broker.ErrOvertaken) {
			return
		} else if err != nil {
			s.log.Debug("cannot look after the job's storage", "cause", err)
		}
		if s.pause(ctx) != nil {
			return
		}
	}
}

// pause spends the time between two looks on the rejects of aborted batches, if there are any.
func (s *storageMonitor) pause(ctx context.Context) (err error) {
	for next := time.Now().Add(tendEvery); ; {
		if s.clearing, err = s.store.ClearRejects(ctx); err != nil {
			s.log.Debug("cannot delete the rejects of an aborted batch", "cause", err)
		}
		if !s.clearing || time.Now().After(next) {
			return cmp.Or(broker.Sleep(ctx, time.Until(next)), ctx.Err())
		}
	}
}

func (s *storageMonitor) tend(ctx context.Context, open bool, refusal error) (err error) {
	s.overflow.forgetIfSent(s.driver.TakeSent())
	if s.unnoted != nil {
		// A full reserve would tell readers that the batch's frames are lost.
		return s.abort(ctx, s.unnoted)
	}
	if open || s.pending || refusal != nil {
		err = errors.Join(s.abortOverflow(ctx, refusal), s.finishAborts(ctx))
	}
	s.short = s.short || s.pending || refusal != nil
	if s.short && refusal == nil {
		failure := s.store.FillReserve(ctx)
		s.short = failure != nil && !broker.IsPermanent(failure) && !broker.IsStreamFull(failure) && !errors.Is(failure, broker.ErrNoStream)
		err = errors.Join(err, failure)
	}
	return err
}

func (s *storageMonitor) abortOverflow(ctx context.Context, refusal error) error {
	if s.clearing {
		s.overflow.suspect = nil
		return nil
	}
	s.overflow.forgetIfRelieved(time.Now(), s.driver.RefusedSince())
	commits, _ := s.driver.Snapshot()
	culprit, err := s.overflow.look(ctx, s.store, commits, s.driver.TakenBack(), refusal)
	if culprit == nil {
		return err
	}
	s.log.Warn("aborting a batch", "batch", culprit.Batch, "cause", culprit.Cause)
	return s.abort(ctx, culprit)
}

func (s *storageMonitor) abort(ctx context.Context, a *wire.Abort) error {
	err := s.store.Abort(ctx, a.Batch, a.Cause)
	switch {
	case err == nil:
		s.unnoted = nil
	case errors.Is(err, broker.ErrAbortUnnoted):
		s.unnoted = a
	}
	return err
}

func (s *storageMonitor) finishAborts(ctx context.Context) error {
	aborts, err := s.store.Aborts(ctx)
	if err != nil {
		return err
	}
	s.pending = len(aborts.Pending()) > 0
	for _, a := range aborts.Pending() {
		if failure := s.finishAbort(ctx, a); failure != nil {
			err = errors.Join(err, fmt.Errorf("the batch %s: %w", a.Batch, failure))
		}
	}
	return err
}

func (s *storageMonitor) finishAbort(ctx context.Context, a wire.Abort) error {
	if err := s.store.DropFrames(ctx, a.Batch); err != nil {
		return err
	}
	done, err := s.store.Summary(ctx, a.Batch)
	switch {
	case err != nil:
		return err
	case done != nil && done.EndsBatch():
		log, err := s.store.Extent(ctx, s.store.LogStream())
		if err != nil {
			return err
		}
		return s.store.FinishAbort(ctx, done, log.Last)
	case time.Since(s.marked[a.Batch]) < markAgainAfter:
		return nil
	}
	if err := s.store.MarkAborted(ctx, a.Batch, a.Cause); err != nil {
		return err
	}
	s.marked[a.Batch] = time.Now()
	return nil
}
