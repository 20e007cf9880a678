package ops

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// A table is stored as its version, a list of its columns' names, and a list for each row: the key,
// and the values of the columns that were known when the row was added.
const (
	tableVersion    = 1
	maxTableBytes   = 1 << 30
	maxTableColumns = 1000
)

// LookupPrefix goes before the name of a table's column while that is taken.
const LookupPrefix = "lookup_"

var errDamagedTable = errors.New("the stored table is damaged")

// TableBuilder gathers the rows of a lookup's table.
type TableBuilder struct {
	key     string
	columns state.Index
	// keys has the spelling of each key, lines where it stands, and starts where its row does in rows.
	keys   state.Index
	lines  []int64
	starts []int
	rows   []byte
	cells  []record.Value
}

// NewTableBuilder returns a builder of a table whose rows are found by the field key.
func NewTableBuilder(key string) *TableBuilder { return &TableBuilder{key: key} }

// Add takes the record at a line of the table's file. A null key matches nothing.
func (b *TableBuilder) Add(row record.Value, line int64) error {
	var key record.Value
	clear(b.cells)
	for name, v := range row.Fields() {
		if name == b.key {
			key = v
			continue
		}
		column, added := b.columns.Add([]byte(name))
		if added {
			b.cells = append(b.cells, record.Value{})
		}
		b.cells[column] = v
	}
	if len(b.cells) > maxTableColumns {
		return errors.New("the table has more columns than the limit of 1,000")
	}
	if key.IsNull() {
		return nil
	}
	if earlier, added := b.keys.Add(record.AppendText(nil, key.AsKey())); !added {
		if b.repeats(earlier) {
			return nil
		}
		return fmt.Errorf("the key %s is in line %d too, with other cells; a lookup needs one row for each key, and `join` takes several", record.Describe(key), b.lines[earlier])
	}
	b.lines, b.starts = append(b.lines, line), append(b.starts, len(b.rows))
	b.rows = record.Append(append(b.rows, record.BeginList), key)
	for _, v := range b.cells {
		b.rows = record.Append(b.rows, v)
	}
	b.rows = append(b.rows, record.End)
	if len(b.rows) > maxTableBytes {
		return errors.New("the table is larger than the limit of 1 GiB; `join` has no such limit")
	}
	return nil
}

// repeats reports whether the cells at hand are those of an earlier row.
func (b *TableBuilder) repeats(earlier int) bool {
	row, _ := record.Decode(record.Borrow(b.rows[b.starts[earlier]:]))
	rest := record.Skip(row.Str())
	for _, v := range b.cells {
		var cell record.Value
		if cell, rest = record.Decode(rest); !bytes.Equal(record.AppendKey(nil, cell), record.AppendKey(nil, v)) {
			return false
		}
	}
	return true
}

// Len returns the number of rows that have a key.
func (b *TableBuilder) Len() int { return len(b.lines) }

// Columns returns the names of the rows' other fields.
func (b *TableBuilder) Columns() []string {
	names := make([]string, len(b.cells))
	for i := range names {
		names[i] = string(b.columns.Key(i))
	}
	return names
}

// Stored returns the table's stored form.
func (b *TableBuilder) Stored() []byte {
	stored := []byte{tableVersion, record.BeginList}
	for _, name := range b.Columns() {
		stored = record.AppendName(stored, name)
	}
	return append(append(stored, record.End), b.rows...)
}

// LookupTable finds rows by their keys. It is safe for concurrent use.
type LookupTable struct {
	// Columns are the names of the fields besides the key.
	Columns []string
	// rows have their keys' numbers in bySpelling.
	rows       []string
	bySpelling state.Index
	// byValue numbers the values of the keys that are numbers. rowOfValue has each one's row, or severalRows.
	byValue    state.Index
	rowOfValue []int
	// rowOfBool has, for false and true, the row of a key that is that bool or spells it, or noRow.
	rowOfBool [2]int
	// hasTyped is set if some key is written otherwise than bySpelling has it.
	hasTyped bool
}

const noRow, severalRows = -1, -2

// TableColumns returns the Columns of a stored table, without indexing its rows.
func TableColumns(stored []byte) (columns []string, err error) {
	if len(stored) == 0 {
		return nil, errDamagedTable
	}
	if stored[0] != tableVersion {
		return nil, fmt.Errorf("the stored table has format version %d, and this Riffle reads %d; upgrade it", stored[0], tableVersion)
	}
	list, _ := record.Decode(record.Borrow(stored[1:]))
	for name := range list.Elements() {
		columns = append(columns, name.Str())
	}
	return columns, nil
}

// OpenTable reads what TableBuilder.Stored returned, and borrows it.
func OpenTable(stored []byte) (*LookupTable, error) {
	columns, err := TableColumns(stored)
	if err != nil {
		return nil, err
	}
	t := &LookupTable{Columns: columns, rowOfBool: [2]int{noRow, noRow}}
	list, rest := record.Decode(record.Borrow(stored[1:]))
	var buf []byte
	for rest != "" && list.Kind() == record.List {
		list, rest = record.Decode(rest)
		key, _ := record.Decode(list.Str())
		buf = record.AppendText(buf[:0], key.AsKey())
		if _, added := t.bySpelling.Add(buf); !added {
			return nil, errDamagedTable
		}
		if key.Kind() == record.Number {
			t.hasTyped = t.hasTyped || key.AsKey() != key
			buf = record.Append(buf[:0], key.Shortest())
			if value, added := t.byValue.Add(buf); added {
				t.rowOfValue = append(t.rowOfValue, len(t.rows))
			} else {
				t.rowOfValue[value] = severalRows
			}
		}
		for i := range t.rowOfBool {
			if (t.rowOfBool[i] == noRow || key.Kind() == record.Bool) && expr.Equal(key, record.BoolOf(i == 1)) {
				t.rowOfBool[i] = len(t.rows)
			}
		}
		t.rows = append(t.rows, list.Str())
	}
	if list.Kind() != record.List {
		return nil, errDamagedTable
	}
	return t, nil
}

// smallestKey returns the encoding of one of the table's keys, to show in a message.
func (t *LookupTable) smallestKey() (key []byte) {
	for _, row := range t.rows {
		if own := row[:len(row)-len(record.Skip(row))]; key == nil || own < string(key) {
			key = []byte(own)
		}
	}
	return key
}

// find returns the row whose key equals v, or noRow. Of keys such as 1.1 and 1.10, which are equal as
// numbers, that is the one spelled like v.
func (t *LookupTable) find(e *Env, v record.Value) int {
	if row := t.spelledLike(e, v, v); row != noRow {
		return row
	}
	if v.Kind() != record.Number {
		return t.findSpelled(e, v)
	}
	if key := v.AsKey(); key != v {
		if row := t.spelledLike(e, key, v); row != noRow {
			return row
		}
	}
	e.scratch = record.Append(e.scratch[:0], v.Shortest())
	value, found := t.byValue.Find(e.scratch)
	if !found {
		return noRow
	}
	if t.rowOfValue[value] == severalRows {
		e.Fail(fmt.Errorf("several keys of the lookup's table equal %s, and none is spelled like it", record.Describe(v)))
		return noRow
	}
	return t.rowOfValue[value]
}

// findSpelled returns the row whose key is the bool that v is or spells, or a number from JSON that was written as v.
func (t *LookupTable) findSpelled(e *Env, v record.Value) int {
	for _, row := range t.rowOfBool {
		if row != noRow && t.hasKey(row, v) {
			return row
		}
	}
	if t.hasTyped && v.Kind() == record.Text {
		if n, ok := record.ParseNumber(v.Str(), '.'); ok {
			return t.spelledLike(e, n.Shortest(), v)
		}
	}
	return noRow
}

func (t *LookupTable) spelledLike(e *Env, spelling, v record.Value) int {
	e.scratch = record.AppendText(e.scratch[:0], spelling)
	if row, found := t.bySpelling.Find(e.scratch); found && t.hasKey(row, v) {
		return row
	}
	return noRow
}

func (t *LookupTable) hasKey(row int, v record.Value) bool {
	key, _ := record.Decode(t.rows[row])
	return expr.Equal(key, v)
}

// Lookup puts the cells of the row whose key equals the value in slots, one for each column, or else nulls.
// It notes in a check whether any value has found one.
func Lookup(value expr.Eval, table *LookupTable, slots []record.Slot, check int) Step {
	sample := table.smallestKey()
	return func(next Run) Run {
		return func(e *Env) {
			v, cells := value(&e.Env), ""
			row := table.find(e, v)
			if row != noRow {
				cells = record.Skip(table.rows[row])
			}
			if finding := &e.Findings[check]; finding.Seen&expr.SawMatch == 0 {
				e.scratch = record.Append(e.scratch[:0], v)
				noteMatch(&e.Env, check, Left, e.scratch, row != noRow)
				finding.Missed(int(Right), sample)
			}
			for _, slot := range slots {
				e.Slots[slot] = record.NullValue()
				if cells != "" {
					e.Slots[slot], cells = record.Decode(cells)
				}
			}
			next(e)
		}
	}
}
