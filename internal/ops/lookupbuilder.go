package ops

import (
	"bytes"
	"errors"
	"fmt"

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

// TableBuilder gathers the rows of a lookup's table.
type TableBuilder struct {
	key     string
	columns state.Index
	// keys has the spelling of each key, lines where it stands, and starts where its row does in rows.
	keys    state.Index
	lines   []int64
	starts  []int
	rows    []byte
	cells   []record.Value
	scratch []byte
}

// NewTableBuilder returns a builder of a table whose rows are found by the field key.
func NewTableBuilder(key string) *TableBuilder {
	return &TableBuilder{key: key, scratch: state.Scratch()}
}

// Add takes the record at a line of the table's file. A null key matches nothing.
func (b *TableBuilder) Add(row record.Value, line int64) error {
	var key record.Value
	clear(b.cells)
	for name, v := range row.Fields() {
		if name == b.key {
			key = v
			continue
		}
		column, added := b.columns.Add(append(b.scratch[:0], name...))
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
	b.scratch = record.AppendText(b.scratch[:0], key.AsKey())
	if earlier, added := b.keys.Add(b.scratch); !added {
		if b.repeats(earlier) {
			return nil
		}
		return fmt.Errorf("the key %s is in line %d too, with other cells; a lookup needs one row for each key, and `join` takes several", record.Describe(key), b.lines[earlier])
	}
	b.lines, b.starts = append(state.Reserve(b.lines, 1), line), append(state.Reserve(b.starts, 1), len(b.rows))
	b.rows = record.Append(append(state.Reserve(b.rows, row.Size()+len(b.cells)), record.BeginList), key)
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
func (b *TableBuilder) Stored() []byte { return append(b.Header(), b.rows...) }

// Header returns the stored form of a table with the same columns and no rows.
func (b *TableBuilder) Header() []byte {
	stored := []byte{tableVersion, record.BeginList}
	for _, name := range b.Columns() {
		stored = record.AppendName(stored, name)
	}
	return append(stored, record.End)
}
