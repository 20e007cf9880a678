package task

import (
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

func (b *partitionBatch) table() *state.Keyed {
	if operator, ok := b.operator.(ops.TableOperator); ok {
		return operator.Table()
	}
	return nil
}

// keyedTables are all those of one task.
type keyedTables []*state.Keyed

// tables returns those of the open batches.
func (p *Partition) tables() (tables keyedTables) {
	for _, b := range p.batches.all() {
		if table := b.table(); table != nil {
			tables = append(tables, table)
		}
	}
	return tables
}

// Held returns how much the task keeps in keyed tables.
func (p *Partition) Held() wire.Held { return p.tables().held() }

func (ts keyedTables) held() (held wire.Held) {
	for _, table := range ts {
		held.Keys, held.Bytes = held.Keys+table.Counts.Keys, held.Bytes+table.Bytes()
	}
	return held
}

// unsavedBytes is what the tables' changes count for in the cost of a checkpoint. They may put one off only a little:
// those of a table that grows are as large as its traffic, so no wait would make them pay.
func (ts keyedTables) unsavedBytes(limits *Limits) (total int64) {
	for _, table := range ts {
		total += table.UnsavedBytes()
	}
	return min(total, limits.CheckpointBytes/4)
}

// SavedTables is all the runs that a checkpoint names, with about their size.
type SavedTables struct {
	Runs  []wire.Blob
	Bytes int64
}

// SaveTables stores the runs of the task's tables that are new. Call it before Save.
func (p *Partition) SaveTables(put state.PutRun) (SavedTables, error) { return p.tables().save(put) }

func (ts keyedTables) save(put state.PutRun) (saved SavedTables, err error) {
	for _, table := range ts {
		if err := table.Snapshot(put); err != nil {
			return SavedTables{}, err
		}
		manifest := table.Manifest()
		for _, run := range slices.Concat(manifest.Runs, manifest.Timers) {
			saved.Runs = append(saved.Runs, run.Blob)
		}
		saved.Bytes += table.StoredBytes()
	}
	return saved, nil
}

// HasTables reports whether the task's operators have any.
func (p *Partition) HasTables() bool { return p.stage.HasTable || p.job.Updates() }
