package task

import (
	"time"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// These decide which messages the results have, so they are part of the stored format.
const (
	// A snapshot begins once the messages since the last are leastHistory, and historyPerRow for each row besides.
	leastHistory  = 10_000
	historyPerRow = 4
	// After each update it gets so many parts of rowsBytes, and as many more as the update's changes would fill.
	leastSnapshotParts = 4
)

// resultTable is what the publisher of a job whose results update keeps of them.
type resultTable struct {
	wire.ResultTable
	rows *ops.ResultTable
}

func newResultTable(job *Job) *resultTable {
	if !job.Updates() {
		return nil
	}
	output := &job.Graph.Output
	// The first update is wanted for the rows that no records give.
	return &resultTable{ResultTable: wire.ResultTable{Wanted: true}, rows: ops.NewResultTable(job.host(), output.KeyGiven, output.RowsStay, output.Windowed)}
}

func (j *Job) host() ops.Host { return ops.Host{Memory: j.Memory, BlockBytes: j.Limits.BlockBytes} }

// noteLane takes a lane's commit, and what the publisher knew of that lane before.
func (p *Publisher) noteLane(c *wire.Commit, before wire.Sender) {
	wanted := c.Epoch != before.Epoch || c.Lane.Table != nil && (before.Table == nil || *c.Lane.Table != *before.Table) || p.job.Graph.ClosesWindow(before.Watermark, c.Watermark)
	for i := range c.Sends {
		wanted = wanted || c.Sends[i].Cargo == wire.Rows && c.Sends[i].Batch.Live()
	}
	p.table.Wanted = p.table.Wanted || wanted
}

// withholds reports whether the last update has begun, and covers only a part of a table that the job reads.
// Its changes then wait for the next deployment's first update, which has all of that table.
func (p *Publisher) withholds() bool { return p.update.Last && !p.tablesAreWhole() }

func (p *Publisher) cut() (ok bool) {
	p.table.Wanted = false
	return p.withholds() || p.table.rows.Cut()
}

// NextUpdate returns when BeginUpdate is due, by the clock that it is given, if updates are at least so far apart.
// With no reason for one, or while the last is on its way, it is not.
func (p *Publisher) NextUpdate(gap time.Duration) (_ record.Instant, due bool) {
	if p.table == nil || !p.Current() || p.update.Finished != p.last.Update || p.last.LastUpdate || !p.lanesAreSettled(p.lanesAreSealed()) {
		return 0, false
	}
	next := after(p.last.Began, gap)
	switch t := p.table; {
	case p.lanesAreSealed() || p.last.Update == 0:
		return record.Earliest, true
	case t.Wanted || t.SnapshotAfter != "":
		return next, true
	case p.published > t.SnapshotEnd:
		return max(next, p.snapshotDue()), true
	}
	return 0, false
}

// snapshotDue returns when a snapshot must begin, so that what has been published since the last can be trimmed in its time.
func (p *Publisher) snapshotDue() record.Instant {
	return after(p.table.SnapshotBegan, p.job.Graph.Output.Keep/2)
}

// BeginUpdate makes the next Step begin one.
func (p *Publisher) BeginUpdate(now record.Instant) {
	p.begun, p.began, p.isLast = p.last.Update+1, now, p.lanesAreSealed()
}

// publishUpdate publishes the changes of one that is due, and then goes on with a snapshot.
func (o *resultEmitter) publishUpdate() error {
	return o.finishUpdate(func(to ops.Progress) error {
		if o.withholds() {
			return nil
		}
		t := o.table
		if t.Snapshot == 0 {
			if err := o.publishSnapshot(true, 1); err != nil {
				return err
			}
		}
		sentBytes, err := o.publishChanges(to.Watermark)
		if err != nil {
			return err
		}
		history := int64(o.published - t.SnapshotEnd)
		begins := t.SnapshotAfter == "" && history > 0 && (history > leastHistory+historyPerRow*t.rows.Table.Counts.Keys || o.update.Began >= o.snapshotDue())
		if begins || t.SnapshotAfter != "" {
			return o.publishSnapshot(begins, leastSnapshotParts+sentBytes/rowsBytes)
		}
		return nil
	})
}

func (o *resultEmitter) publishChanges(watermark record.Instant) (sentBytes int, err error) {
	// Each change waits for the next, which shows that it is not the last.
	var held wire.Result
	var text []byte
	t := o.table
	err = t.rows.Update(watermark, func(c *ops.TableChange) error {
		if held.Change.Update == 0 {
			t.Updates++
		} else if err := o.send(held); err != nil {
			return err
		}
		text = append(append(append(append(text[:0], c.Output...), c.Key...), c.Order...), c.Row...)
		keyAt, orderAt, rowAt := len(c.Output), len(c.Output)+len(c.Key), len(text)-len(c.Row)
		held = wire.Result{Kind: wire.ResultChange, Output: o.outputName(text[:keyAt]), Data: text[rowAt:],
			Change: wire.Change{Key: string(text[keyAt:orderAt]), Order: text[orderAt:rowAt], Deleted: c.Deleted, Update: t.Updates}}
		sentBytes += len(text)
		o.live.Results++
		if o.Current() {
			o.uncommitted.Results++
		}
		return o.rejectUnstorable(c)
	})
	if err == nil && held.Change.Update != 0 {
		held.Change.Last = true
		err = o.send(held)
	}
	return sentBytes, err
}

// rejectUnstorable says so if a row of the table cannot be in the job's bucket.
func (o *resultEmitter) rejectUnstorable(c *ops.TableChange) error {
	if c.Deleted || o.job.Graph.Output.KV == "" {
		return nil
	}
	cause := wire.CheckRowKey(c.Key)
	if cause == nil {
		return nil
	}
	o.countReject(&o.live)
	return o.send(o.job.unstorable("", c.Row, cause))
}

// publishSnapshot publishes up to so many parts of one.
func (o *resultEmitter) publishSnapshot(begins bool, parts int) (err error) {
	t, isNew := o.table, o.table.Snapshot == 0
	if begins {
		t.Snapshot, t.SnapshotBegan, t.SnapshotAfter = o.published+1, o.update.Began, ""
	}
	var part []byte
	for more := true; more && parts > 0 && err == nil; parts-- {
		part = wire.BeginSnapshotPart(part[:0], o.job.Format, t.Updates)
		part, t.SnapshotAfter, err = t.rows.AppendRows(part, t.SnapshotAfter, min(rowsBytes, o.job.MessageBytes/2), o.outputName(nil))
		more = t.SnapshotAfter != ""
		if err == nil {
			err = o.send(wire.Result{Kind: wire.ResultSnapshot, Data: part, First: t.Snapshot, EndsSnapshot: !more, StartsTable: isNew})
		}
		t.SnapshotEnd = o.published
	}
	return err
}

// lastRows publishes the rows of a batch that are in its table.
func (o *resultEmitter) lastRows(id wire.BatchID, rows *state.Store) (int64, error) {
	if !o.job.Graph.Output.KeyGiven {
		return o.batchRows(id, rows.Drain(nil))
	}
	kept, err := ops.LastOfEachKey(o.job.host(), rows)
	if err != nil {
		return 0, err
	}
	defer kept.Close()
	return o.batchRows(id, state.NewMerge([]*state.Run{kept}, nil))
}

func (p *Publisher) tables() keyedTables {
	if p.table == nil {
		return nil
	}
	return keyedTables{p.table.rows.Table}
}

// Held returns the size of the table, in a job whose results update.
func (p *Publisher) Held() wire.Held { return p.tables().held() }

// SaveTables is as a Partition's.
func (p *Publisher) SaveTables(put state.PutRun) (SavedTables, error) { return p.tables().save(put) }

// HasTables reports whether the task has any.
func (p *Publisher) HasTables() bool { return p.table != nil }

func (t *resultTable) saved() *wire.ResultTable {
	saved := t.ResultTable
	saved.Table = t.rows.Table.Manifest()
	return &saved
}

func (t *resultTable) load(saved *wire.ResultTable, blocks Blocks, openRun state.OpenRun) error {
	if saved == nil || saved.Table == nil {
		return wire.ErrDamaged
	}
	t.ResultTable = *saved
	t.Table = nil
	if err := loadRun(blocks, t.rows.Add); err != nil {
		return err
	}
	return t.rows.Table.Restore(saved.Table, openRun)
}
