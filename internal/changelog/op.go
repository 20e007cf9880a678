package changelog

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// OpField is the first field of a change that is shown as a row.
	OpField = "_op"
	// PositionField comes before a row's own fields where it is shown with its place in the results.
	PositionField = "_position"
	// ownSuffix ends the name of a row's own field that would pass for one of those.
	ownSuffix = "_2"
	// OpClear stands before the rows of a table that takes the place of all that were shown.
	OpClear = "clear"
)

// Op returns wire.OpPut or wire.OpDelete.
func (r *Row) Op() string { return (&wire.Change{Deleted: r.Deleted}).Op() }

// AppendWithOp writes a JSON object with an OpField before its own.
func AppendWithOp(dst []byte, op string, row []byte) []byte {
	return appendRest(append(append(append(dst, `{"`+OpField+`":"`...), op...), '"'), OpField, row)
}

// AppendWithPosition writes a JSON object with a PositionField before its own.
func AppendWithPosition(dst []byte, position uint64, row []byte) []byte {
	return appendRest(strconv.AppendUint(append(dst, `{"`+PositionField+`":`...), position, 10), PositionField, row)
}

// appendRest writes a row's fields after one with the name first.
func appendRest(dst []byte, first string, row []byte) []byte {
	fields := bytes.TrimPrefix(renameOwn(first, row), []byte("{"))
	if !bytes.HasPrefix(fields, []byte("}")) {
		dst = append(dst, ',')
	}
	return append(dst, fields...)
}

// ColumnsWith returns the columns that rows have once they are given an OpField or a PositionField. nil stands for unknown ones.
func ColumnsWith(first string, columns []string) []string {
	if columns == nil {
		return nil
	}
	shown := []string{first}
	for _, name := range columns {
		if name == first {
			name += ownSuffix
		}
		shown = append(shown, name)
	}
	return shown
}

func renameOwn(field string, row []byte) []byte {
	// A name may be spelled with escapes.
	if !bytes.Contains(row, []byte(field+`"`)) && !bytes.Contains(row, []byte(`\u00`)) {
		return row
	}
	in, renamed := json.NewDecoder(bytes.NewReader(row)), row
	var value json.RawMessage
	for _, err := in.Token(); err == nil && in.More(); err = in.Decode(&value) {
		if name, _ := in.Token(); name == field {
			quote := int(in.InputOffset()) - 1 + len(renamed) - len(row)
			renamed = slices.Concat(renamed[:quote], []byte(ownSuffix), renamed[quote:])
		}
	}
	return renamed
}
