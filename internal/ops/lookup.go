package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/state"
)

// LookupPrefix goes before the name of a table's column while that is taken.
const LookupPrefix = "lookup_"

// Lookup puts the cells of the row whose key equals the value in slots, one for each column, or else nulls.
type Lookup struct {
	Value expr.Vector
	Table *LookupTable
	Slots []record.Slot
	// Check notes whether any value has found a row.
	Check int
}

// lookupBulk is what an Env keeps for Lookup.BulkStep.
type lookupBulk struct {
	values    []record.Value
	spellings state.Strings
	refs      []state.Ref
}

// Step is the Step for one row at a time.
func (l *Lookup) Step(next Run) Run {
	return func(e *Env) {
		v := l.Value.Value(&e.Env)
		l.fill(e, v, l.Table.spelledLike(e, v))
		next(e)
	}
}

// BulkStep is the Step for all kept rows of the Bulk, so that their reads from memory overlap.
func (l *Lookup) BulkStep(next Run) Run {
	return func(e *Env) {
		b, table := &e.lookup, &l.Table.bySpelling
		b.values, _ = e.Gather(b.values[:0], &l.Value)
		b.spellings.Truncate(0)
		for _, v := range b.values {
			b.spellings.End(record.AppendText(b.spellings.Begin(), v))
		}
		b.refs = table.FindAll(b.refs[:0], &b.spellings)
		for _, ref := range b.refs {
			if row := rowAt(table, ref); row != noRow {
				const mostBytes = 128
				simd.Prefetch(&l.Table.stored[row.start], int(min(row.end-row.start, mostBytes)))
			}
		}
		bytes := 0
		for n, i := range e.Bulk.Kept {
			e.Slots = e.Bulk.Row(i)
			bytes += l.fill(e, b.values[n], rowAt(table, b.refs[n]))
			if bytes > maxBulkBytes {
				e.Fail(expr.ErrCannotHold)
				return
			}
		}
		next(e)
	}
}

// fill is given the row that is spelled like v, and returns the size of the one that it finds.
func (l *Lookup) fill(e *Env, v record.Value, alike tableRow) (bytes int) {
	row := l.Table.find(e, v, alike)
	if finding := &e.Findings[l.Check]; finding.Seen&expr.SawMatch == 0 {
		e.scratch = record.Append(e.scratch[:0], v)
		noteMatch(&e.Env, l.Check, Left, e.scratch, row != noRow)
		e.scratch = append(e.scratch[:0], l.Table.smallest...)
		finding.Missed(int(Right), e.scratch)
	}
	cells := record.Skip(l.Table.at(row))
	for _, slot := range l.Slots {
		e.Slots[slot] = record.NullValue()
		if cells != "" {
			e.Slots[slot], cells = record.Decode(cells)
		}
	}
	return int(row.end - row.start)
}
