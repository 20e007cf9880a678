package results

import (
	"context"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/changelog"
	"github.com/riffle/riffle/internal/machine"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

const (
	// tableBytes is how much of a table stays in memory. The rest goes to a scratch file.
	tableBytes = 16 << 20
	// A table is gone through at most every regroupEvery, and for at most a share of the time.
	regroupEvery = 500 * time.Millisecond
	regroupShare = 5
)

// withTable calls use with a reader that has had all that the job's table has now.
func withTable(ctx context.Context, store broker.Store, use func(*changelog.Reader) error) error {
	spill := new(machine.Spill)
	defer spill.Close()
	reader, err := changelog.ReadTable(ctx, broker.Changelog{Store: store}, state.NewMemory(tableBytes, spill).Until(ctx.Err))
	if err != nil {
		return err
	}
	defer reader.Close()
	if err := reader.CatchUp(ctx); err != nil {
		return err
	}
	return use(reader)
}

// followTable gives a feed the job's table, anew after whole updates.
func (j *Job) followTable(ctx context.Context, f *feed[groups]) error {
	type version struct {
		update   uint64
		snapshot wire.Sequence
		read     bool
	}
	return withTable(ctx, j.store, func(reader *changelog.Reader) (err error) {
		var shown version
		for due := (time.Time{}); err == nil; _, err = reader.Advance(ctx) {
			now, began := version{reader.Update, reader.Snapshot, true}, time.Now()
			// While it starts again from a later snapshot, the reader has no table.
			if now == shown || began.Before(due) || shown.read && !reader.HasBeenWhole() {
				continue
			}
			table, err := j.group(reader.Fold)
			if err != nil {
				return err
			}
			f.publish(table)
			shown, due = now, began.Add(max(regroupEvery, regroupShare*time.Since(began)))
		}
		return err
	})
}

func (j *Job) group(fold *changelog.Fold) (*groups, error) {
	table := newGroups(j.schema, false)
	table.update = fold.Update
	defer table.settle()
	return table, fold.PeekTable(func(row *wire.TableRow) error {
		table.addRow(&wire.Result{Data: row.Row}, 0)
		return nil
	})
}
