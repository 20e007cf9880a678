package ops

import (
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
	columns state.Table
	// keys has the spelling of each key, and lines where it stands.
	keys  state.Table
	lines []int64
	rows  []byte
	cells []record.Value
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
	if earlier, added := b.keys.Add(record.AppendText(nil, key)); !added {
		return fmt.Errorf("the key %s is in line %d too; a lookup needs one row for each key, and `join` takes several", record.Describe(key), b.lines[earlier])
	}
	b.lines, b.rows = append(b.lines, line), record.Append(append(b.rows, record.BeginList), key)
	for _, v := range b.cells {
		b.rows = record.Append(b.rows, v)
	}
	b.rows = append(b.rows, record.End)
	if len(b.rows) > maxTableBytes {
		return errors.New("the table is larger than the limit of 1 GiB; `join` has no such limit")
	}
	return nil
}

// Len returns the number of rows that have a key.
func (b *TableBuilder) Len() int { return len(b.lines) }

// Columns returns the names of the rows' other fields.
func (b *TableBuilder) Columns() []string {
	names := make([]string, len(b.cells))
	for i := range names {
		names[i] = string(b.columns.Keys.At(i))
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
	bySpelling state.Table
	// byValue numbers the values of the keys that are numbers. rowOfValue has each one's row, or severalRows.
	byValue    state.Table
	rowOfValue []int
}

const severalRows = -1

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
	t := &LookupTable{Columns: columns}
	list, rest := record.Decode(record.Borrow(stored[1:]))
	var buf []byte
	for rest != "" && list.Kind() == record.List {
		list, rest = record.Decode(rest)
		key, _ := record.Decode(list.Str())
		buf = record.AppendText(buf[:0], key)
		if _, added := t.bySpelling.Add(buf); !added {
			return nil, errDamagedTable
		}
		if key.Kind() == record.Number {
			buf = record.Append(buf[:0], key.Shortest())
			if value, added := t.byValue.Add(buf); added {
				t.rowOfValue = append(t.rowOfValue, len(t.rows))
			} else {
				t.rowOfValue[value] = severalRows
			}
		}
		t.rows = append(t.rows, list.Str())
	}
	if list.Kind() != record.List {
		return nil, errDamagedTable
	}
	return t, nil
}

// find returns the encoded cells of the row whose key equals v. Of keys such as 1.1 and 1.10,
// which are equal as numbers, that is the one spelled like v.
func (t *LookupTable) find(e *Env, v record.Value) (cells string) {
	e.scratch = record.AppendText(e.scratch[:0], v)
	if row, found := t.bySpelling.Find(e.scratch); found {
		if key, cells := record.Decode(t.rows[row]); expr.Equal(key, v) {
			return cells
		}
	}
	if v.Kind() != record.Number {
		return ""
	}
	e.scratch = record.Append(e.scratch[:0], v.Shortest())
	value, found := t.byValue.Find(e.scratch)
	if !found {
		return ""
	}
	if t.rowOfValue[value] == severalRows {
		e.Fail(fmt.Errorf("several keys of the lookup's table equal %s, and none is spelled like it", record.Describe(v)))
		return ""
	}
	return record.Skip(t.rows[t.rowOfValue[value]])
}

// Lookup puts the cells of the row whose key equals the value in slots, one for each column, or else nulls.
func Lookup(value expr.Eval, table *LookupTable, slots []record.Slot) Step {
	return func(next Run) Run {
		return func(e *Env) {
			cells := table.find(e, value(&e.Env))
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
