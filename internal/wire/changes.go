package wire

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"
)

// The results stream of an updating job always holds all of its table, as a snapshot and the changes since that began.
//
// A snapshot is written in parts, between updates, and each part has some rows as they then are. So a reader that starts at
// the first part, and takes each row of a part as a put, has the table at the snapshot's last part and after each later update.

// Change is what a message of the kind ResultChange says of one row of a table.
type Change struct {
	// Key is the row's identity, as AppendRowKey writes it. No two rows of the table have one.
	Key string
	// Order is where the row stands in the table. A delete has none.
	Order []byte
	// Deleted is set if the row goes. The message then has only its identity, or all of it if that is no fields.
	Deleted bool
	// Update counts the job's updates that changed any row, from 1. Last is set for the last change of one.
	Update uint64
	Last   bool
}

// MaxOrderBytes is how much of a row's order a Change has. Rows that agree in all of that go by their keys.
const MaxOrderBytes = 4096

// TableRow is a row of an updating job's table.
type TableRow struct {
	Output, Key string
	Order       []byte
	// Row is a JSON object.
	Row []byte
}

// Compare orders rows as `riffle run` does.
func (r *TableRow) Compare(other *TableRow) int {
	return cmp.Or(bytes.Compare(r.Order, other.Order), strings.Compare(r.Key, other.Key))
}

// BeginSnapshotPart starts the Data of a message of the kind ResultSnapshot. That is the job's format, the
// number of the last update, and then each row's output, key, order and JSON, after their lengths.
func BeginSnapshotPart(dst []byte, format Format, update uint64) []byte {
	return binary.AppendUvarint(append(dst, format.stamp()), update)
}

// Append adds the row to a part of a snapshot.
func (r *TableRow) Append(dst []byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(r.Output))), r.Output...)
	dst = append(binary.AppendUvarint(dst, uint64(len(r.Key))), r.Key...)
	dst = append(binary.AppendUvarint(dst, uint64(len(r.Order))), r.Order...)
	return append(binary.AppendUvarint(dst, uint64(len(r.Row))), r.Row...)
}

// DecodeSnapshotPart returns the number of the update after which a part was written, and its rows, which borrow from data.
func DecodeSnapshotPart(data []byte) (update uint64, rows []TableRow, err error) {
	if data, err = cutVersion(data); err != nil {
		return 0, nil, err
	}
	update, n := binary.Uvarint(data)
	if n <= 0 {
		return 0, nil, ErrDamaged
	}
	for data = data[n:]; len(data) > 0; {
		row, rest, ok := CutTableRow(data)
		if !ok {
			return 0, nil, ErrDamaged
		}
		rows, data = append(rows, row), rest
	}
	return update, rows, nil
}

// CutTableRow is the inverse of Append. The row borrows from data.
func CutTableRow(data []byte) (row TableRow, rest []byte, ok bool) {
	var parts [4][]byte
	for i := range parts {
		size, n := binary.Uvarint(data)
		if n <= 0 || size > uint64(len(data)-n) {
			return row, nil, false
		}
		parts[i], data = data[n:n+int(size)], data[n+int(size):]
	}
	return TableRow{Output: string(parts[0]), Key: string(parts[1]), Order: parts[2], Row: parts[3]}, data, true
}
