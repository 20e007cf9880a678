package memlog

import (
	"bytes"
	"context"
	"fmt"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/wire"
)

// AppendResult stores a copy of result n at sequence n, or fails.
func (l *Log) AppendResult(r *wire.Result) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r.Sequence != l.results.last+1 {
		return fmt.Errorf("cannot store a result: %w", errFenced)
	}
	stored := *r
	stored.Data, stored.Change.Order = bytes.Clone(r.Data), bytes.Clone(r.Change.Order)
	l.results.add(&Message{Result: &stored})
	return nil
}

// VerifyResult is that of driver.ResultStore.
func (l *Log) VerifyResult(_ context.Context, r *wire.Result) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.results.get(r.Sequence)
	if m != nil && (m.Result.Kind != r.Kind || m.Result.Batch != r.Batch || m.Result.Output != r.Output || !bytes.Equal(m.Result.Data, r.Data)) {
		return fmt.Errorf("the stream %s %w: it no longer leads to message %d of the results", l.commits.name, errDiverged, r.Sequence)
	}
	return nil
}

// OpenResults is that of driver.ResultStore.
func (l *Log) OpenResults(ctx context.Context) (driver.ResultWriter, error) {
	extent, err := l.Extent(ctx, l.results.name)
	return NewResultWriter(extent.Last, l.AppendResult), err
}

// NewResultWriter returns a writer that hands each result after last straight to store, which must not keep it.
func NewResultWriter(last wire.Sequence, store func(*wire.Result) error) driver.ResultWriter {
	return &resultWriter{last: last, store: store}
}

type resultWriter struct {
	last  wire.Sequence
	store func(*wire.Result) error
}

func (w *resultWriter) Write(_ context.Context, r *wire.Result) error {
	if r.Sequence <= w.last {
		return nil
	}
	w.last = r.Sequence
	return w.store(r)
}

func (w *resultWriter) Last() wire.Sequence         { return w.last }
func (w *resultWriter) Send(context.Context) error  { return nil }
func (w *resultWriter) Flush(context.Context) error { return nil }
