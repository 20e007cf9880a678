package changelog

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Row is a put or a delete of one key.
type Row struct {
	wire.TableRow
	// Deleted is set if the row goes. It then has only its identity.
	Deleted bool
	// Sequence is the result that says so.
	Sequence wire.Sequence
}

func (r *Row) append(dst []byte) []byte {
	var deleted byte
	if r.Deleted {
		deleted = 1
	}
	dst = binary.BigEndian.AppendUint64(append(dst, deleted), uint64(r.Sequence))
	return r.Append(dst)
}

// decode is the inverse of append. The row borrows from data.
func (r *Row) decode(data []byte) (ok bool) {
	const headBytes = 9
	if len(data) < headBytes {
		return false
	}
	r.Deleted, r.Sequence = data[0] == 1, wire.Sequence(binary.BigEndian.Uint64(data[1:]))
	r.TableRow, _, ok = wire.CutTableRow(data[headBytes:])
	return ok
}

// blockBytes is the size of the blocks in which changes spill.
const blockBytes = 32 << 10

// Buffer holds changes, and gives the last of each key.
type Buffer struct {
	memory *state.Memory
	byKey  state.SpillSorter
	value  []byte
}

// NewBuffer returns an empty buffer.
func NewBuffer(memory *state.Memory) *Buffer {
	return &Buffer{memory: memory, byKey: state.NewSpillSorter(memory, blockBytes)}
}

// Add takes a copy of a change, which follows all earlier ones of its key.
func (b *Buffer) Add(row *Row) error {
	b.value = row.append(b.value[:0])
	return state.Guard(func() error {
		b.byKey.Add([]byte(row.Key), b.value)
		return nil
	})
}

// Drain takes out the changes through a sequence, and calls visit with the last of each key, in the order of
// the keys. A row is valid during the call, which may add it again.
func (b *Buffer) Drain(through wire.Sequence, visit func(*Row) error) error {
	all := b.byKey
	b.byKey = state.NewSpillSorter(b.memory, blockBytes)
	defer all.Clear()
	var row Row
	var lastKey, last []byte
	release := func() error {
		if len(last) == 0 {
			return nil
		}
		row.decode(last)
		last = last[:0]
		return visit(&row)
	}
	return state.Guard(func() error {
		in := all.Drain()
		for ; in.Valid(); in.Next() {
			key, value := in.Key(), in.Value()
			if !row.decode(value) {
				return state.ErrCorrupt
			}
			isLater := row.Sequence > through
			if isLater || record.Borrow(key) != record.Borrow(lastKey) {
				if err := release(); err != nil {
					return err
				}
			}
			if isLater {
				b.byKey.Add(key, value)
			} else {
				lastKey, last = append(lastKey[:0], key...), append(last[:0], value...)
			}
		}
		if err := in.Err(); err != nil {
			return err
		}
		return release()
	})
}

// Close frees what the buffer holds.
func (b *Buffer) Close() { b.byKey.Clear() }
