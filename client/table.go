package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Change is one row of the table of a job whose results update, or the end of one.
type Change[T any] struct {
	// Key is the row's identity, as a KV bucket would have it. No two rows of the table have one.
	Key string
	// Value is the row as [encoding/json.Unmarshal] reads it. If the row is Deleted, it may have only the fields of its identity.
	Value   T
	Deleted bool
	// Output is the row's partition or bin, or "all" if the job has neither.
	Output string
}

// Update takes a table from one consistent state to the next.
type Update[T any] struct {
	// Number counts the job's updates.
	Number uint64
	// Reset is set if Changes are all of the table's rows, in the order of `riffle run`. Any other row is then gone.
	Reset bool
	// Changes has at most one for each key.
	Changes []Change[T]
	// Position is where to go on after this update.
	Position Position
}

// Table returns the table of a job whose results update, as it is after the last whole update. The
// Update has Reset, and [Updates] can go on from its Position. It holds all rows in memory.
//
// The error has [ErrNoTable] if the job's results do not update.
func Table[T any](ctx context.Context, job *Job) (Update[T], error) {
	reader, err := job.readTable(ctx, Position{})
	if err != nil {
		return Update[T]{}, err
	}
	defer reader.Close()
	if err := reader.CatchUp(ctx); err != nil {
		return Update[T]{}, job.explain(err)
	}
	if reader.Snapshot == 0 {
		return Update[T]{Reset: true}, nil
	}
	return takeUpdate[T](job, reader)
}

// Updates yields each update of the job's table after a position, whole and in order, and waits for
// more until ctx ends. It waits out a server that is away.
//
// From the zero Position the first Update has Reset, with the table as it is now. A later one has
// Reset if the job was replaced by one with a new table, or if the updates that were next are no longer kept.
//
// An update with a row that does not fit T comes with an error, and the loop may go on. Any other error
// comes last, with a zero Update: that of ctx, [ErrNoTable], [ErrNoJob], or why the job has stopped.
func Updates[T any](ctx context.Context, job *Job, after Position) iter.Seq2[Update[T], error] {
	return func(yield func(Update[T], error) bool) {
		if err := eachUpdate(ctx, job, after, yield); err != nil {
			yield(Update[T]{}, job.explain(err))
		}
	}
}

func eachUpdate[T any](ctx context.Context, job *Job, after Position, yield func(Update[T], error) bool) error {
	reader, err := job.readTable(ctx, after)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.Check = job.store.CheckTable
	for err == nil {
		// A table that is read anew is given as it is now.
		if !reader.HasBeenWhole() {
			if err := reader.CatchUp(ctx); err != nil {
				return err
			}
		}
		update, misfit := takeUpdate[T](job, reader)
		if (update.Reset || update.Changes != nil) && !yield(update, misfit) {
			return nil
		}
		_, err = reader.Advance(ctx)
	}
	return err
}

func (j *Job) readTable(ctx context.Context, after Position) (reader *changelog.Reader, err error) {
	store, err := j.store.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	if !store.Outputs.Updates {
		return nil, fmt.Errorf("the job %s %w, since it has no `output: {update: ...}`; Results reads its rows", store.Name, ErrNoTable)
	}
	if after.job != j.identity() {
		after = Position{}
	}
	reader, err = broker.Changelog{Store: store}.ReadAfter(ctx, after.after, state.NewMemory(math.MaxInt64, nil))
	return reader, j.explain(err)
}

// takeUpdate drains a reader. Its error is that of the first row that does not fit T.
func takeUpdate[T any](job *Job, reader *changelog.Reader) (Update[T], error) {
	update := Update[T]{Number: reader.Update, Reset: reader.Snapshot != 0, Position: Position{job: job.identity(), after: reader.Position}}
	var misfit, err error
	add := func(row *wire.TableRow, deleted bool) {
		change := Change[T]{Key: row.Key, Deleted: deleted, Output: row.Output}
		if err := json.Unmarshal(row.Row, &change.Value); err != nil && misfit == nil {
			misfit = fmt.Errorf("cannot read the row %.200s: %w", row.Row, err)
		}
		update.Changes = append(update.Changes, change)
	}
	if update.Reset {
		err = reader.DrainTable(func(row *wire.TableRow) error {
			add(row, false)
			return nil
		})
	} else {
		err = reader.DrainChanges(func(row *changelog.Row) error {
			add(&row.TableRow, row.Deleted)
			return nil
		})
	}
	return update, errors.Join(err, misfit)
}
