package results

import (
	"context"
	"fmt"
	"io"

	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/format"
	"github.com/riffle/riffle/internal/output"
	"github.com/riffle/riffle/internal/wire"
)

// Export writes what `riffle results` prints: a batch, or with no ID all live rows or the table. After an error, out has only a part.
func (j *Job) Export(ctx context.Context, out io.Writer, as format.Description, id wire.BatchID) error {
	s := j.schema
	options := output.Options{Format: as, Labelled: s.Labelled, Outputs: s.Names, WriteOptions: format.WriteOptions{Columns: s.Columns, Root: s.Root, Row: s.Row}}
	write, inherited := j.exportLive, j.store.Lineage != ""
	if id != "" {
		b, err := j.findBatch(ctx, id)
		if err != nil {
			return err
		} else if b.Error != "" {
			return fmt.Errorf("the batch %s has failed: %s", id, b.Error)
		}
		inherited = b.last <= j.store.Published && b.Results > 0
		write = func(ctx context.Context, rows *output.Writer) error {
			return j.readBatch(ctx, b, 0, int(b.Results), func(r *wire.Result, _ int) error { return rows.WriteJSON(r.Output, r.Data) })
		}
	} else if s.Updates() {
		write = j.exportTable
	}
	if inherited {
		// The rows of an earlier deployment may have other fields.
		options.Columns = nil
	}
	rows := output.To(out, options)
	defer rows.Abort()
	if err := write(ctx, rows); err != nil {
		return err
	}
	return rows.Commit()
}

func (j *Job) exportTable(ctx context.Context, rows *output.Writer) error {
	return withTable(ctx, j.store, func(reader *changelog.Reader) error {
		return reader.DrainTable(func(row *wire.TableRow) error { return rows.WriteJSON(row.Output, row.Row) })
	})
}

// exportLive passes over the changes of a table that ended at a replace.
func (j *Job) exportLive(ctx context.Context, rows *output.Writer) error {
	reader, err := j.store.ReadResults(ctx, "results.>", 0)
	if err != nil {
		return err
	}
	defer reader.Close()
	for {
		r, err := reader.Next(ctx)
		if r == nil || r.Sequence > reader.Extent.Last {
			return err
		}
		if r.Kind == wire.ResultRows {
			err = rows.WriteJSON(r.Output, r.Data)
		}
		if err != nil || reader.Pending == 0 {
			return err
		}
	}
}
