package ops

import (
	"errors"
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

var errDamagedTable = errors.New("the stored table is damaged")

// LookupTable finds rows by their keys. It is safe for concurrent use.
type LookupTable struct {
	// Columns are the names of the fields besides the key.
	Columns []string
	stored  []byte
	// bySpelling has a tableRow for each key, and byValue one for each value of the keys that are numbers, which may be severalRows.
	bySpelling, byValue state.Table
	// rowOfBool has, for false and true, the row of a key that is that bool or spells it.
	rowOfBool [2]tableRow
	// hasTyped is set if some key is written otherwise than bySpelling has it.
	hasTyped bool
	// smallest is the encoding of one of the keys, to show in a message.
	smallest string
}

// tableRow is where a row's key starts in a stored table, and where the row ends.
type tableRow struct{ start, end uint32 }

var noRow, severalRows = tableRow{}, tableRow{end: 1}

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
	t := &LookupTable{Columns: columns, stored: stored}
	t.bySpelling.ValueBytes, t.byValue.ValueBytes = state.FieldBytes[tableRow](), state.FieldBytes[tableRow]()
	list, rest := record.Decode(record.Borrow(stored[1:]))
	if list.Kind() != record.List {
		return nil, errDamagedTable
	}
	var some tableIndexer
	for rest != "" {
		start := len(stored) - len(rest) + 1
		if list, rest = record.Decode(rest); list.Kind() != record.List || list.Str() == "" {
			return nil, errDamagedTable
		}
		some.note(t, tableRow{uint32(start), uint32(start + len(list.Str()))})
		if (len(some.rows) == state.FetchAhead || rest == "") && !some.add(t) {
			return nil, errDamagedTable
		}
	}
	return t, nil
}

// tableIndexer has some rows that wait to be added to a table together.
type tableIndexer struct {
	rows, numberRows  []tableRow
	spellings, values state.Strings
	refs              []state.Ref
}

func (x *tableIndexer) note(t *LookupTable, row tableRow) {
	encoded := t.at(row)
	key, cells := record.Decode(encoded)
	if own := encoded[:len(encoded)-len(cells)]; t.smallest == "" || own < t.smallest {
		t.smallest = own
	}
	x.rows = append(x.rows, row)
	x.spellings.End(record.AppendText(x.spellings.Begin(), key.AsKey()))
	if key.Kind() == record.Number {
		t.hasTyped, x.numberRows = t.hasTyped || key.AsKey() != key, append(x.numberRows, row)
		x.values.End(record.Append(x.values.Begin(), key.Shortest()))
	}
	for i := range t.rowOfBool {
		if (t.rowOfBool[i] == noRow || key.Kind() == record.Bool) && expr.Equal(key, record.BoolOf(i == 1)) {
			t.rowOfBool[i] = row
		}
	}
}

// add reports whether all spellings were new.
func (x *tableIndexer) add(t *LookupTable) bool {
	wanted := t.bySpelling.Len() + len(x.rows)
	x.addTo(&t.bySpelling, &x.spellings, x.rows)
	x.addTo(&t.byValue, &x.values, x.numberRows)
	x.rows, x.numberRows = x.rows[:0], x.numberRows[:0]
	return t.bySpelling.Len() == wanted
}

func (x *tableIndexer) addTo(table *state.Table, keys *state.Strings, rows []tableRow) {
	x.refs = table.AddAll(x.refs[:0], keys)
	for i, ref := range x.refs {
		if row := state.Field[tableRow](table.Row(ref), 0); *row == noRow {
			*row = rows[i]
		} else {
			*row = severalRows
		}
	}
	keys.Truncate(0)
}

func rowAt(table *state.Table, ref state.Ref) tableRow {
	if ref == state.NoRef {
		return noRow
	}
	return *state.Field[tableRow](table.Row(ref), 0)
}

// at returns a row's encoded key and cells.
func (t *LookupTable) at(row tableRow) string { return record.Borrow(t.stored[row.start:row.end]) }

// find returns the row whose key equals v, or noRow. Of keys such as 1.1 and 1.10, which are equal as
// numbers, that is the one spelled like v. alike is the row that bySpelling has for v.
func (t *LookupTable) find(e *Env, v record.Value, alike tableRow) tableRow {
	if t.hasKey(alike, v) {
		return alike
	}
	if v.Kind() != record.Number {
		return t.findSpelled(e, v)
	}
	if key := v.AsKey(); key != v {
		if row := t.spelledLike(e, key); t.hasKey(row, v) {
			return row
		}
	}
	e.scratch = record.Append(e.scratch[:0], v.Shortest())
	row := rowAt(&t.byValue, t.byValue.Find(e.scratch))
	if row == severalRows {
		e.Fail(fmt.Errorf("several keys of the lookup's table equal %s, and none is spelled like it", record.Describe(v)))
		return noRow
	}
	return row
}

// findSpelled returns the row whose key is the bool that v is or spells, or a number from JSON that was written as v.
func (t *LookupTable) findSpelled(e *Env, v record.Value) tableRow {
	for _, row := range t.rowOfBool {
		if t.hasKey(row, v) {
			return row
		}
	}
	if t.hasTyped && v.Kind() == record.Text {
		if n, ok := record.ParseNumber(v.Str(), '.'); ok {
			if row := t.spelledLike(e, n.Shortest()); t.hasKey(row, v) {
				return row
			}
		}
	}
	return noRow
}

func (t *LookupTable) spelledLike(e *Env, spelling record.Value) tableRow {
	e.scratch = record.AppendText(e.scratch[:0], spelling)
	return rowAt(&t.bySpelling, t.bySpelling.Find(e.scratch))
}

func (t *LookupTable) hasKey(row tableRow, v record.Value) bool {
	if row == noRow {
		return false
	}
	key, _ := record.Decode(t.at(row))
	return expr.Equal(key, v)
}
