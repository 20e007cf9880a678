package changelog

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// OpField is the first field of a change that is shown as a row.
	OpField = "_op"
	// ownOpField is what a row's own field of that name is shown as, since it would pass for the change's.
	ownOpField = OpField + "_2"
	// OpClear stands before the rows of a table that takes the place of all that were shown.
	OpClear = "clear"
)

// Op returns wire.OpPut or wire.OpDelete.
func (r *Row) Op() string { return (&wire.Change{Deleted: r.Deleted}).Op() }

// AppendWithOp writes a JSON object with an OpField before its own.
func AppendWithOp(dst []byte, op string, row []byte) []byte {
	dst = append(append(append(dst, `{"`+OpField+`":"`...), op...), '"')
	fields := bytes.TrimPrefix(renameOwnOp(row), []byte("{"))
	if string(fields) != "}" {
		dst = append(dst, ',')
	}
	return append(dst, fields...)
}

// ColumnsWithOp returns the columns of what AppendWithOp makes of rows that have some columns.
func ColumnsWithOp(columns []string) []string {
	shown := []string{OpField}
	for _, name := range columns {
		if name == OpField {
			name = ownOpField
		}
		shown = append(shown, name)
	}
	return shown
}

func renameOwnOp(row []byte) []byte {
	// A name may be spelled with escapes.
	if !bytes.Contains(row, []byte(`"`+OpField+`"`)) && !bytes.Contains(row, []byte(`\u00`)) {
		return row
	}
	in, renamed := json.NewDecoder(bytes.NewReader(row)), row
	var value json.RawMessage
	for _, err := in.Token(); err == nil && in.More(); err = in.Decode(&value) {
		if name, _ := in.Token(); name == OpField {
			quote := int(in.InputOffset()) - 1 + len(renamed) - len(row)
			renamed = slices.Concat(renamed[:quote], []byte(ownOpField[len(OpField):]), renamed[quote:])
		}
	}
	return renamed
}
