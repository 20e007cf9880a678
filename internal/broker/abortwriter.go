package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/riffle/riffle/internal/wire"
)

// AbortingWriter is a ResultWriter that can fail a batch in the middle of its rows.
//
// An aborted batch's frames are deleted, so a replay cannot count its messages. The stream settles
// it instead: the batch ends wherever its summary is stored, and the numbers go on from there.
//
// An earlier owner that knows of no abort may still be writing the rows, and any of its messages is
// stored if its fence happens to fit. It sends a summary only once all its rows are stored, what follows
// only once the summary is, and runs at most a pipeline ahead of its first refusal. So that many
// empty messages, each stored before the next is sent, put all but the batch's rows out of its reach.
// They name the batch's first message, and the last of them stays to account for the deleted rows and rejects.
type AbortingWriter struct {
	*ResultWriter
	aborts wire.Aborts
}

// OpenAborting is OpenResults for a writer that heeds aborts. It knows of each that the stream shows.
func (s Store) OpenAborting(ctx context.Context) (*AbortingWriter, error) {
	out, err := s.OpenResults(ctx)
	if err != nil {
		return nil, err
	}
	aborts, err := s.Aborts(ctx)
	return &AbortingWriter{ResultWriter: out, aborts: aborts}, err
}

// Write is the ResultWriter's, for a message that Discard has not taken.
func (w *AbortingWriter) Write(ctx context.Context, r *wire.Result) error {
	if !r.EndsBatch() || r.Sequence <= w.last {
		return w.ResultWriter.Write(ctx, r)
	}
	if err := w.Flush(ctx); err != nil {
		return err
	}
	if err := w.ResultWriter.Write(ctx, r); err != nil {
		return err
	}
	return w.Flush(ctx)
}

// Discard takes r in place of Write if the given entry of the log releases it for an aborted batch.
// With that batch's last message, it returns the sequence of the summary that stands.
func (w *AbortingWriter) Discard(ctx context.Context, r *wire.Result, entry wire.Sequence) (discarded bool, summary wire.Sequence, err error) {
	i := slices.IndexFunc(w.aborts, func(a wire.Abort) bool { return a.Covers(r.Batch, entry) && entry > a.After })
	if i >= 0 && r.EndsBatch() {
		summary, err = w.end(ctx, &w.aborts[i], r, entry)
	}
	return i >= 0, summary, err
}

func (w *AbortingWriter) end(ctx context.Context, a *wire.Abort, last *wire.Result, entry wire.Sequence) (wire.Sequence, error) {
	if a.Through != 0 {
		return a.Summary, nil
	}
	if err := w.Flush(ctx); err != nil {
		return 0, err
	}
	done, err := w.store.Summary(ctx, a.Batch)
	if err == nil && (done == nil || !done.EndsBatch()) {
		done, err = w.fail(ctx, last, a.Cause)
	}
	if err != nil {
		return 0, err
	}
	a.Through, a.Summary, w.last = entry, done.Sequence, max(w.last, done.Sequence)
	return a.Summary, w.store.FinishAbort(ctx, done, entry)
}

// fail stores the summary of a batch that has no other messages, and returns it.
func (w *AbortingWriter) fail(ctx context.Context, last *wire.Result, cause string) (*wire.Result, error) {
	var was wire.Summary
	_ = json.Unmarshal(last.Data, &was) // the last of several pieces tells nothing
	// If the log says so too, no owner has anything but a summary to write.
	if was.Error == "" || was.Rejected > 0 {
		for range pipelineMessages + 1 {
			if err := w.append(ctx, &wire.Result{Kind: wire.ResultRows, Batch: last.Batch, Output: wire.DefaultOutput, First: last.First}, last.First); err != nil {
				return nil, err
			}
		}
	}
	data, err := json.Marshal(wire.Summary{Totals: wire.Totals{Read: was.Read}, Counters: []byte("{}"), Error: cmp.Or(was.Error, cause)})
	if err != nil {
		return nil, err
	}
	done := &wire.Result{Kind: wire.ResultDone, Batch: last.Batch, Data: data, First: w.last + 1}
	return done, w.append(ctx, done, last.First)
}

// append numbers a message of an aborted batch that began at first, and returns once it is stored.
func (w *AbortingWriter) append(ctx context.Context, r *wire.Result, first wire.Sequence) error {
	r.Sequence = w.last + 1
	write := func() error {
		w.last = r.Sequence - 1
		if err := w.ResultWriter.Write(ctx, r); err != nil {
			return err
		}
		return w.Flush(ctx)
	}
	if err := w.store.WithReserve(ctx, write); !IsFull(err) {
		return err
	}
	// Only the batch's own messages can make room.
	below := r.Sequence
	if r.EndsBatch() {
		below--
	}
	if err := w.store.dropResults(ctx, r.Batch, below); err != nil {
		return err
	}
	if _, err := w.store.dropRejects(ctx, first, below, rejectsAtOnce); err != nil {
		return err
	}
	return write()
}

// DeletedByAbort reports whether the messages that a stream lacks between two sequences are those of an aborted batch.
func (c *Conn) DeletedByAbort(ctx context.Context, extent *Extent, first, last wire.Sequence) (bool, error) {
	name, found := wire.JobOfResults(extent.stream)
	if !found {
		return false, nil
	}
	// An abort that needs the room deletes before it stores what accounts for that.
	d, _, err := c.Job(ctx, name)
	if err != nil {
		return false, err
	}
	next, err := c.head(ctx, extent, request{Sequence: last + 1, NextOn: ">"})
	if next == nil && err == nil && d != nil && len(d.Aborted.Pending()) > 0 {
		return false, fmt.Errorf("the stream %s lacks its last messages, as when a batch is being aborted", extent.stream)
	}
	if next == nil {
		return false, err
	}
	batchFirst, _ := strconv.ParseUint(nats.Header(next.Header).Get(wire.FirstHeader), 10, 64) // 0 is for none
	r := wire.Result{First: wire.Sequence(batchFirst)}
	job := wire.Deployment{Name: name}
	return strings.HasPrefix(next.Subject, job.Public("batch.")) && r.ClearsAfter(first-1), nil
}
