package ops

import (
	"bytes"
	"cmp"

	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

func (d *Dealer) dealUpdater(from *Updater) error {
	if d.Converts {
		d.newConverter().convertItems(from)
	}
	tables, own := d.tablesFor(from.table), d.Into[0].(*Updater)
	tableOf := func(key []byte) int {
		switch to, inAll := own.PartitionOf(key, len(tables)); {
		case !inAll:
			return to
		case d.dealt == 1:
			return state.AllTables
		}
		return state.NoTable
	}
	from.table.Deal(tables, func(key, value []byte) (int, []byte) {
		to := tableOf(key)
		if to >= 0 {
			tables[to].Counts.Keys += from.keysIn(key, value)
		}
		return to, value
	}, tableOf)
	return nil
}

// keysIn returns what an entry of the table counts for in its Keys.
func (u *Updater) keysIn(key, value []byte) int64 {
	kind, group, own := cutOwnKey(key)
	var counts bool
	switch c := u.changer.(type) {
	case *rewinder:
		counts = !own && len(c.groupOf(key)) == len(key)
	case *aggregateChanger:
		counts = kind == valueKind
	case *latestChanger:
		if kind == valueKind {
			_, row := state.CutSized(value)
			counts = len(row) > 0
		}
	case *settleChanger:
		count, _ := state.CutCount(value)
		return count
	default:
		// The root of a set has the number 0.
		counts = (kind == rightItems || kind == leftItems) && bytes.Equal(key, append(u.ownKey(kind, group), 0))
		if counts && kind == leftItems {
			_, counted := u.table.Get(nil, append(u.ownKey(rightItems, group), 0))
			counts = !counted
		}
	}
	if counts {
		return 1
	}
	return 0
}

// TakeRows moves into t, which has none, the rows that readers have of another table. Its entries that wait stay as they are.
func (t *ResultTable) TakeRows(from *ResultTable) error {
	if t.hides == from.hides {
		t.Table.Counts = from.Table.Counts
		return state.Guard(func() error {
			from.Table.Deal([]*state.Keyed{t.Table}, func(_, value []byte) (int, []byte) { return 0, value }, func([]byte) int { return 0 })
			return nil
		})
	}
	// With a key of its own for each row, it does not matter whether rows hide each other.
	return from.eachKey("", func(key []byte) bool {
		from.shown(&from.after)
		for i := range from.after.Len() {
			t.set.Open(t.Table, append([]byte(wire.TwinKey(string(key), int64(i))), 0))
			t.set.Add(from.after.At(i), 1)
			t.Table.Counts.Keys++
		}
		return true
	})
}

// ChangeAll has the next update insert into t, or retract, all the rows of a table. That may be t itself.
func (t *ResultTable) ChangeAll(of *ResultTable, retract bool) (failure error) {
	out := state.NewWriter(t.host.BlockBytes, func(b state.Block) {
		failure = cmp.Or(failure, t.AddChanges(fromItself, []state.Block{b}, true, retract))
	})
	var entry []byte
	err := of.eachKey("", func(key []byte) bool {
		for item, count := range of.set.All() {
			order, value := cutItem(item)
			if retract {
				value = nil
			}
			entry = append(append(append(entry[:0], key...), 0), order...)
			for range count {
				out.Add(entry, value)
			}
		}
		return failure == nil
	})
	out.Flush()
	return cmp.Or(err, failure)
}
