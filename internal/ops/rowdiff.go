package ops

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// rowDiff is what an Updater needs to emit the difference of two sets of rows.
type rowDiff struct {
	// rows has each row as saveRow writes it, after its key and that key's size, with its weight as one byte.
	rows            state.SpillSorter
	values          []record.Value
	row, last, rank []byte
	numbers         state.KeyedSet
}

// saveRow appends why the row in the Env has failed, if it has, and the values of some slots.
func (u *Updater) saveRow(dst []byte, slots []record.Slot) []byte {
	var cause []byte
	if err := u.env.Err(); err != nil {
		cause = []byte(err.Error())
	}
	u.values = u.values[:0]
	for _, slot := range slots {
		u.values = append(u.values, u.env.Slots[slot])
	}
	dst = record.AppendCompact(state.AppendSized(dst, cause), u.values)
	u.env.Reset()
	return dst
}

// restoreRow is the inverse of saveRow. The row borrows from saved.
func (u *Updater) restoreRow(saved []byte, slots []record.Slot) {
	cause, values := state.CutSized(saved)
	if len(cause) > 0 {
		u.env.Fail(errors.New(string(cause)))
	}
	record.DecodeCompact(record.Borrow(values), slots, u.env.Slots)
}

// diff emits how a group's rows change from those that one function emits to those of another. Either may be nil for none.
func (u *Updater) diff(group []byte, before, after func(Emit)) {
	u.keep(before, -1)
	if u.rows.Empty() && after != nil {
		after(func(key []byte) bool {
			u.emitNumbered(group, key, 1)
			return true
		})
		return
	}
	u.keep(after, 1)
	u.emitKept(group)
}

// keep adds the rows that a function emits to the difference.
func (u *Updater) keep(rows func(Emit), weight int8) {
	if rows == nil {
		return
	}
	for _, slot := range u.Slots {
		u.env.Slots[slot] = record.Value{}
	}
	rows(func(key []byte) bool {
		if !u.Places {
			key = nil
		}
		u.row = u.saveRow(state.AppendSized(u.row[:0], key), u.Slots)
		u.rows.Add(u.row, []byte{byte(weight)})
		return true
	})
}

// emitKept emits the rows whose weights do not cancel out, and forgets all.
func (u *Updater) emitKept(group []byte) {
	if u.Numbers {
		// A row that goes gives up its number before another with its key takes one.
		u.emitNet(group, func(weight int64) bool { return weight < 0 })
		u.emitNet(group, func(weight int64) bool { return weight > 0 })
	} else {
		u.emitNet(group, func(weight int64) bool { return weight != 0 })
	}
	u.rows.Clear()
}

// emitNet emits the rows whose weights add up to one that is wanted.
func (u *Updater) emitNet(group []byte, wanted func(weight int64) bool) {
	var weight int64
	emitLast := func() {
		for ; wanted(weight); weight -= sign(weight) {
			key, row := state.CutSized(u.last)
			u.restoreRow(row, u.Slots)
			u.emitNumbered(group, key, sign(weight))
		}
	}
	for row, value := range u.rows.All() {
		if !bytes.Equal(row, u.last) {
			emitLast()
			u.last, weight = append(u.last[:0], row...), 0
		}
		weight += int64(int8(value[0]))
	}
	emitLast()
}

func sign(n int64) int64 { return max(-1, min(n, 1)) }

// emitNumbered is emit for a step whose rows may be alike in their keys too. Where that matters, each has its number among those.
func (u *Updater) emitNumbered(group, key []byte, weight int64) {
	if u.Numbers && u.env.Err() == nil {
		u.open(&u.numbers, numbersKind, group)
		count, _ := u.numbers.Add(key, weight)
		u.rank = binary.BigEndian.AppendUint32(append(u.rank[:0], key...), uint32(max(count, count-weight)))
		key = u.rank
	}
	u.emit(key, weight)
}

// emitAgain is for a changer's emitAll. It emits all of a group's rows, and leaves their numbers as they are.
func (u *Updater) emitAgain(rows func(Emit), weight int64) {
	u.keep(rows, 1)
	var number uint32
	u.last = u.last[:0]
	for row := range u.rows.All() {
		key, values := state.CutSized(row)
		u.restoreRow(values, u.Slots)
		if u.Numbers && u.env.Err() == nil {
			if !bytes.Equal(key, u.last) {
				u.last, number = append(u.last[:0], key...), 0
			}
			number++
			u.rank = binary.BigEndian.AppendUint32(append(u.rank[:0], key...), number)
			key = u.rank
		}
		u.emit(key, weight)
	}
	u.rows.Clear()
}

func (u *Updater) forgetNumbers(group []byte) {
	if u.Numbers {
		u.open(&u.numbers, numbersKind, group)
		u.numbers.Clear()
	}
}

// replays reports whether a group's rows need not be made, as nothing would come of them.
func (u *Updater) replays() bool { return u.sink == nil && !u.Numbers }
