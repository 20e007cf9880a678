// Package changelog makes a table of an updating job's results. All that read one go through it.
//
// It gives only whole updates, and its memory is bounded by the budget that it is given.
package changelog

import (
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Fold takes a job's results in order, and holds what they have changed since it was last drained.
type Fold struct {
	// Position is the last result after which the table was whole, and Update the last update up to there that the fold has seen.
	Position wire.Sequence
	Update   uint64
	// Snapshot, unless it is 0, is the first message of one that it holds. It then has the whole table, and any other row is gone.
	Snapshot wire.Sequence

	rows *Buffer
	// awaits is set until a snapshot begins that the fold cannot do without, and loading is its first message until it ends.
	awaits  bool
	loading wire.Sequence
	// open is set between two changes of one update.
	open bool
	// known is set once the table has been whole.
	known bool
}

// NewFold returns a fold of the results after a position. With fromSnapshot, it is not whole until it has had a snapshot.
func NewFold(memory *state.Memory, after wire.Sequence, fromSnapshot bool) *Fold {
	return &Fold{Position: after, rows: NewBuffer(memory), awaits: fromSnapshot, known: !fromSnapshot}
}

// HasBeenWhole reports whether Position is one at which the fold knew the table.
func (f *Fold) HasBeenWhole() bool { return f.known }

// Add takes the next result of any kind, whose pieces have been joined, and reports whether the table is whole after it.
func (f *Fold) Add(r *wire.Result) (whole bool, err error) {
	update := f.Update
	switch {
	case r.Kind == wire.ResultChange && !f.awaits:
		f.open, update = !r.Change.Last, r.Change.Update
		err = f.rows.Add(&Row{TableRow: wire.TableRow{Output: r.Output, Key: r.Change.Key, Order: r.Change.Order, Row: r.Data},
			Deleted: r.Change.Deleted, Sequence: r.Sequence})
	// Any other snapshot says only what the fold knows.
	case r.Kind == wire.ResultSnapshot && (f.awaits || r.StartsTable || r.First == f.loading):
		update, err = f.addPart(r)
	}
	if err != nil || f.open || f.awaits || f.loading != 0 {
		return false, err
	}
	f.Position, f.Update, f.known = r.Sequence, update, true
	return true, nil
}

func (f *Fold) addPart(r *wire.Result) (update uint64, err error) {
	update, rows, err := wire.DecodeSnapshotPart(r.Data)
	if err != nil {
		return 0, fmt.Errorf("cannot read the snapshot in message %d of the results: %w", r.Sequence, err)
	}
	for i := range rows {
		if err := f.rows.Add(&Row{TableRow: rows[i], Sequence: r.Sequence}); err != nil {
			return 0, err
		}
	}
	f.awaits, f.open, f.loading = false, false, r.First
	if r.EndsSnapshot {
		f.Snapshot, f.loading = r.First, 0
	}
	return update, nil
}

// Drain takes out the last change of each key up to Position, in the order of the keys. A row is valid during the call.
func (f *Fold) Drain(visit func(*Row) error) error {
	snapshot := f.Snapshot
	f.Snapshot = 0
	return f.rows.Drain(f.Position, func(row *Row) error {
		if row.Sequence < snapshot {
			row.Deleted, row.Sequence = true, snapshot
		}
		return visit(row)
	})
}

// DrainChanges is Drain in the order in which the changes came.
func (f *Fold) DrainChanges(visit func(*Row) error) error {
	return f.drainBy(func(key []byte, row *Row) ([]byte, error) {
		return binary.BigEndian.AppendUint64(key, uint64(row.Sequence)), nil
	}, visit)
}

// DrainTable is Drain for a fold that has a Snapshot. It gives the table's rows, in the order of `riffle run`.
func (f *Fold) DrainTable(visit func(*wire.TableRow) error) error {
	return f.drainTable(func(*Row) error { return nil }, visit)
}

// PeekTable is DrainTable, but leaves the table in the fold.
func (f *Fold) PeekTable(visit func(*wire.TableRow) error) error {
	snapshot := f.Snapshot
	defer func() { f.Snapshot = snapshot }()
	return f.drainTable(f.rows.Add, visit)
}

func (f *Fold) drainTable(keep func(*Row) error, visit func(*wire.TableRow) error) error {
	return f.drainBy(func(key []byte, row *Row) ([]byte, error) {
		if row.Deleted {
			return nil, nil
		}
		return appendSortKey(key, &row.TableRow), keep(row)
	}, func(row *Row) error { return visit(&row.TableRow) })
}

// drainBy is Drain in the order of the keys that appendKey gives. It leaves out a row that gets none.
func (f *Fold) drainBy(appendKey func([]byte, *Row) ([]byte, error), visit func(*Row) error) error {
	ordered := state.NewSpillSorter(f.rows.memory, blockBytes)
	defer ordered.Clear()
	return state.Guard(func() error {
		var key, value []byte
		err := f.Drain(func(row *Row) (err error) {
			if key, err = appendKey(key[:0], row); key == nil || err != nil {
				return err
			}
			value = row.append(value[:0])
			ordered.Add(key, value)
			return nil
		})
		if err != nil {
			return err
		}
		var row Row
		for _, value := range ordered.All() {
			if !row.decode(value) {
				return state.ErrCorrupt
			}
			if err := visit(&row); err != nil {
				return err
			}
		}
		return nil
	})
}

// appendSortKey writes bytes that sort as wire.TableRow.Compare does.
func appendSortKey(dst []byte, row *wire.TableRow) []byte {
	for _, c := range row.Order {
		dst = append(dst, c)
		if c == 0 {
			dst = append(dst, 0xff)
		}
	}
	return append(append(dst, 0, 0), row.Key...)
}

// Close frees what the fold holds.
func (f *Fold) Close() { f.rows.Close() }
