package memlog

import (
	"context"

	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Storage here is never full, so a marker always gets through, and is the only way to abort a batch.
// No abort is noted, none deletes anything, and there is no reserve.

// MarkAborted is that of driver.AbortStore.
func (l *Log) MarkAborted(_ context.Context, batch wire.BatchID, cause string) error {
	return l.Append(l.job.InputStream(), &Message{Subject: l.job.EndSubject(), Header: wire.Header{Batch: batch, Abort: cause}})
}

// Aborts returns none.
func (l *Log) Aborts(context.Context) (wire.Aborts, error) { return nil, nil }

// WithReserve calls write once.
func (l *Log) WithReserve(_ context.Context, write func() error) error { return write() }

// ReserveWasSpent is false.
func (l *Log) ReserveWasSpent(context.Context) (bool, error) { return false, nil }

// DeletedByAbort is false.
func (l *Log) DeletedByAbort(context.Context, string, task.Gap) (bool, error) { return false, nil }

func (w *resultWriter) Discard(context.Context, *wire.Result, wire.Sequence) (bool, wire.Sequence, error) {
	return false, 0, nil
}
