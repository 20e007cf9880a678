package changelog

import (
	"bytes"

	"github.com/riffle/riffle/internal/wire"
)

const (
	// OpField is the first field of a change that is shown as a row.
	OpField = "_op"
	// OpClear stands before the rows of a table that takes the place of all that were shown.
	OpClear = "clear"
)

// Op returns wire.OpPut or wire.OpDelete.
func (r *Row) Op() string { return (&wire.Change{Deleted: r.Deleted}).Op() }

// AppendWithOp writes a JSON object with an OpField before its own.
func AppendWithOp(dst []byte, op string, row []byte) []byte {
	dst = append(append(append(dst, `{"`+OpField+`":"`...), op...), '"')
	fields := bytes.TrimPrefix(row, []byte("{"))
	if string(fields) != "}" {
		dst = append(dst, ',')
	}
	return append(dst, fields...)
}
