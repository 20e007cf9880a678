package run

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/riffle/riffle/internal/wire"
)

// liveTable turns the changes of a live run whose results update into the rows of its last table.
type liveTable struct {
	rows    map[string]*wire.TableRow
	publish func(*wire.Result) error
}

func (t *liveTable) take(r *wire.Result) error {
	switch {
	case r.Kind == wire.ResultSnapshot:
		return nil
	case r.Kind == wire.ResultChange && r.Change.Deleted:
		delete(t.rows, r.Change.Key)
		return nil
	case r.Kind == wire.ResultChange:
		t.rows[r.Change.Key] = &wire.TableRow{Output: strings.Clone(r.Output), Key: r.Change.Key, Order: bytes.Clone(r.Change.Order), Row: bytes.Clone(r.Data)}
		return nil
	case r.Kind == wire.ResultDone:
		return t.finish(r)
	}
	return t.publish(r)
}

// finish publishes the rows, and a summary that counts those in place of their changes.
func (t *liveTable) finish(done *wire.Result) error {
	for _, row := range slices.SortedFunc(maps.Values(t.rows), (*wire.TableRow).Compare) {
		if err := t.publish(&wire.Result{Kind: wire.ResultRows, Output: row.Output, Data: row.Row}); err != nil {
			return err
		}
	}
	var summary wire.Summary
	err := json.Unmarshal(done.Data, &summary)
	summary.Results = int64(len(t.rows))
	if err == nil {
		done.Data, err = json.Marshal(summary)
	}
	if err != nil {
		return err
	}
	return t.publish(done)
}
