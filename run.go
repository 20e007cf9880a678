package riffle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// Batch is a job with its records. Later releases may add fields.
type Batch struct {
	// Job is the text of a job file. Paths in it are relative to the working directory.
	Job string
	// Files are as the arguments of riffle run: files and folders, each after NAME= in a job with inputs.
	Files []string
	// Input stands for standard input. It is read if there are no Files, or for the file "-".
	Input io.Reader
	// Extensions are those that the job can use.
	Extensions []Extension
}

// Reject is the error for a record or a row that a job could not use.
type Reject struct {
	// Cause says what is wrong.
	Cause string
	// Source is the record's file, or the reduce step that made the row.
	Source string
	// Line is where the record starts in its file, or 0 for a row.
	Line int64
	// Record is the record as it was read, or the row as JSON.
	Record string
}

// Error returns the place and the cause.
func (r *Reject) Error() string {
	return (&wire.Reject{Cause: r.Cause, Source: r.Source, Line: r.Line}).String()
}

var errStopped = errors.New("the loop has ended")

// Run runs a batch as riffle run does, inside this process, and yields its rows in order.
// Row is a struct or a map. The batch starts when the loop does, and stops with it.
//
// Rejects come first, each as an error that is a [*Reject], and the loop can go on after them. A job
// with on_error: skip yields none. Any other error is the last thing yielded.
func Run[Row any](ctx context.Context, batch Batch) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		var none Row
		give := func(row Row, err error) error {
			if !yield(row, err) {
				return errStopped
			}
			return nil
		}
		convert, err := extension.RowReader[Row]()
		if err == nil {
			err = batch.run(ctx, receiver{
				reject: func(r *wire.Reject) error {
					return give(none, &Reject{Cause: r.Cause, Source: r.Source, Line: r.Line, Record: r.Record})
				},
				row: func(v record.Value) error {
					row, err := convert(v)
					if err != nil {
						return fmt.Errorf("cannot read the row %s: %w", record.Describe(v), err)
					}
					return give(row, nil)
				}})
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(none, err)
		}
	}
}
