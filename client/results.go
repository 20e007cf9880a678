package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/wire"
)

// Row is one row of results, whole even if it was larger than a message.
type Row[T any] struct {
	// Value is the row as [encoding/json.Unmarshal] reads it. A [json.RawMessage] gets its bytes.
	Value T
	// Output is the row's partition or bin, or "all" if the job has neither.
	Output string
	// Position is where to go on after this row.
	Position Position
}

// Summary is the last word on a batch.
type Summary struct {
	// Read counts all records, Rejected the records and rows that the job could not use, and Results the rows.
	Read, Rejected, Results int64
	// Counters is a JSON object with the values of the job's `counters` steps.
	Counters json.RawMessage
	// Warnings tell of likely mistakes, such as a field that no record had.
	Warnings []string
}

// Results yields the job's live rows after a position, in order and once each, and waits for more
// until ctx ends. From the zero Position it starts with the oldest that is kept. It waits out a
// server that is away.
//
// A row that does not fit T comes with an error and its Position, and the loop may go on. Any other
// error comes last, with a zero Row: that of ctx, [ErrExpired], [ErrUpdates], [ErrNoJob], or why the job has stopped.
func Results[T any](ctx context.Context, job *Job, after Position) iter.Seq2[Row[T], error] {
	return typed[T](func(take takeRow) error { return job.read(ctx, "", after, take) })
}

// BatchResults waits for a batch to end, and yields its rows after a position, or all from the zero
// Position. Errors are as for [Results] and [Job.Wait]. Rejected records are no error; the
// [Summary] counts them.
func BatchResults[T any](ctx context.Context, job *Job, id string, after Position) iter.Seq2[Row[T], error] {
	return typed[T](func(take takeRow) error {
		done, _, err := job.await(ctx, id)
		if err != nil {
			return err
		}
		from := after
		if from == (Position{}) {
			from = Position{job: job.identity(), after: done.First - 1}
		} else if from.after < done.First-1 || from.after >= done.Sequence {
			return fmt.Errorf("the position %s is not in the batch %s", from, id)
		}
		return job.read(ctx, wire.BatchID(id), from, take)
	})
}

// Wait waits until a batch has ended and its results are stored, even if it has not begun yet. If
// the batch has failed, the error gives the cause.
func (j *Job) Wait(ctx context.Context, id string) (Summary, error) {
	_, s, err := j.await(ctx, id)
	return Summary{Read: s.Read, Rejected: s.Rejected, Results: s.Results, Counters: s.Counters, Warnings: s.Warnings}, err
}

func (j *Job) await(ctx context.Context, id string) (done *wire.Result, s wire.Summary, err error) {
	if err := checkName("a batch's ID", id); err != nil {
		return nil, s, err
	}
	reader, err := j.follow(ctx, "done."+id, 0)
	if err != nil {
		return nil, s, err
	}
	defer reader.Close()
	for done == nil && err == nil {
		done, err = j.next(ctx, reader)
	}
	if err == nil {
		err = json.Unmarshal(done.Data, &s)
	}
	if err == nil && s.Error != "" {
		err = fmt.Errorf("the batch %s has failed: %s", id, s.Error)
	}
	return done, s, err
}

// takeRow reports whether more rows are wanted.
type takeRow func(Row[[]byte]) bool

func typed[T any](read func(takeRow) error) iter.Seq2[Row[T], error] {
	return func(yield func(Row[T], error) bool) {
		err := read(func(raw Row[[]byte]) bool {
			row := Row[T]{Output: raw.Output, Position: raw.Position}
			if err := json.Unmarshal(raw.Value, &row.Value); err != nil {
				return yield(row, fmt.Errorf("cannot read the row %.200s: %w", bytes.TrimSpace(raw.Value), err))
			}
			return yield(row, nil)
		})
		if err != nil {
			yield(Row[T]{}, err)
		}
	}
}

// read passes on the live rows, or those of a batch up to its summary. It reads every message of
// the stream, since only a gap in their numbers shows that some have expired.
func (j *Job) read(ctx context.Context, batch wire.BatchID, at Position, take takeRow) error {
	expired := fmt.Errorf("%w; `output: {keep: ...}` says how long they are", ErrExpired)
	reader, err := j.follow(ctx, ">", at.after)
	if err != nil {
		return err
	}
	defer reader.Close()
	identity, placed := j.identity(), at != Position{}
	switch {
	case placed && at.job != identity && at.job != reader.Extent.Created.UnixNano():
		return fmt.Errorf("%w: the position %s is from another job, or one that was removed", ErrExpired, at)
	case placed && reader.Extent.First > at.after+1 && reader.Extent.Messages == 0:
		return expired
	}
	// Tables up to tablesEnd are those of jobs that have been replaced.
	var tablesEnd wire.Sequence
	for {
		r, err := j.next(ctx, reader)
		switch {
		case err != nil:
			return err
		case r == nil && batch != "":
			return expired
		case r == nil:
			continue
		case placed && reader.AfterGap:
			return expired
		case r.Batch == batch && r.Kind == wire.ResultDone:
			return nil
		case batch == "" && (r.Kind == wire.ResultChange || r.Kind == wire.ResultSnapshot) && r.Sequence > tablesEnd:
			if tablesEnd, err = j.passTable(ctx, r); err != nil {
				return err
			}
		}
		whole := Position{job: identity, after: r.Sequence}
		if r.Batch == batch && r.Kind == wire.ResultRows && !eachRow(r, at, whole, take) {
			return nil
		}
		at, placed = whole, true
	}
}

// passTable returns how far tables can be passed over from a result of one on, or an error if that is of the job's own.
func (j *Job) passTable(ctx context.Context, r *wire.Result) (wire.Sequence, error) {
	switch store, err := j.store.Refresh(ctx); {
	case err != nil:
		return 0, err
	case !store.Outputs.Updates:
		return store.Published, nil
	case r.Sequence <= store.TableStart():
		return store.TableStart(), nil
	}
	return 0, fmt.Errorf("%w; Table and Updates read that", ErrUpdates)
}

// eachRow passes on the rows of r that follow a position. After its last comes the position whole.
func eachRow(r *wire.Result, at, whole Position, take takeRow) bool {
	skip, left := at.rows, len(r.Data)
	at.rows = 0
	for line := range bytes.Lines(r.Data) {
		at.rows++
		row := Row[[]byte]{Value: line, Output: r.Output, Position: at}
		left -= len(line)
		if left == 0 {
			row.Position = whole
		}
		if at.rows > skip && !take(row) {
			return false
		}
	}
	return true
}

func (j *Job) follow(ctx context.Context, tokens string, after wire.Sequence) (*broker.ResultReader, error) {
	store, err := j.store.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	reader, err := store.ReadResults(ctx, tokens, after)
	return reader, j.explain(err)
}

// next returns nil if there is no result for now, and the job can still give one.
func (j *Job) next(ctx context.Context, reader *broker.ResultReader) (*wire.Result, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r, err := reader.Next(ctx)
	if r == nil && err == nil {
		err = j.store.Stopped(ctx)
	}
	return r, j.explain(err)
}

func (j *Job) explain(err error) error {
	if errors.Is(err, broker.ErrNoStream) {
		return fmt.Errorf("%w as %q any more", ErrNoJob, j.store.Name)
	}
	return err
}
