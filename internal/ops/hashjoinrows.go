package ops

import (
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/vec"
)

// joinRows gathers the rows of a HashJoin, to emit them many at a time.
type joinRows struct {
	joiner *joiner
	// bulk may be nil.
	bulk BulkEmitter
	// slots has, by Side, the slot of each value, or record.NoSlot. absent has what those slots get from no record.
	slots  [2][]record.Slot
	absent [2][]record.Value
	// lacking are the outputs that neither side has.
	lacking []record.Slot

	waiting      []joinRow
	waitingBytes int
	key          []byte
}

// joinRow borrows the key and, by Side, the values of its records. Those of one side may be nil.
type joinRow struct {
	key    []byte
	values [2][]byte
}

// findSlots gives each output the value that has its name in the window at hand.
func (r *joinRows) findSlots(j *HashJoin) {
	naming := &r.joiner.naming
	for side, names := range j.Names {
		r.slots[side], r.absent[side] = slices.Repeat([]record.Slot{record.NoSlot}, len(names)), make([]record.Value, len(names))
	}
	r.lacking = r.lacking[:0]
	for _, output := range j.Outputs {
		side, name := Left, output.Name
		if i := slices.Index(naming.rightNames, name); i >= 0 {
			side, name = Right, naming.names[Right][i]
		}
		i := slices.Index(j.Names[side], name)
		if i < 0 {
			r.lacking = append(r.lacking, output.Slot)
			continue
		}
		r.slots[side][i] = output.Slot
		if slices.Contains(naming.names[side], name) {
			r.absent[side][i] = record.NullValue()
		}
	}
	// Most of the last values are sent only for their names.
	for side, slots := range r.slots {
		for len(slots) > 0 && slots[len(slots)-1] == record.NoSlot {
			slots = slots[:len(slots)-1]
		}
		r.slots[side] = slots
	}
}

// add takes a row, whose bytes must stay until send, and reports whether to go on.
func (r *joinRows) add(key, left, right []byte) bool {
	r.waiting = state.Reserve(r.waiting, 1)[:len(r.waiting)+1]
	row := &r.waiting[len(r.waiting)-1]
	row.key, row.values[Left], row.values[Right] = key, left, right
	r.waitingBytes += len(left) + len(right)
	return len(r.waiting) < vec.MaxRows && r.waitingBytes < maxBulkBytes || r.send()
}

// send emits the waiting rows, and reports whether to go on.
func (r *joinRows) send() bool {
	const fewRows = 8
	waiting := r.waiting
	r.waiting, r.waitingBytes = r.waiting[:0], 0
	for r.bulk != nil && len(waiting) > fewRows {
		rows := r.bulk.Rows()
		rows.Len = min(len(waiting), rows.Cap())
		for i := range rows.Len {
			r.fill(rows.Row(i), &waiting[i])
		}
		taken, going := r.bulk.Emit(r.joiner.prefix)
		if !going || !taken && !r.sendEach(waiting[:rows.Len]) {
			return false
		}
		waiting = waiting[rows.Len:]
	}
	return r.sendEach(waiting)
}

// sendEach emits rows one by one. A row's key orders only its reject, if it has one.
func (r *joinRows) sendEach(rows []joinRow) bool {
	for i := range rows {
		row := &rows[i]
		r.key = record.ExpandCompact(append(r.key[:0], r.joiner.prefix...), row.key)
		r.key = record.ExpandCompact(append(record.ExpandCompact(r.key, row.values[Left]), record.End), row.values[Right])
		r.fill(r.joiner.env.Slots, row)
		if !r.joiner.emit(r.key) {
			return false
		}
	}
	return true
}

func (r *joinRows) fill(slots []record.Value, row *joinRow) {
	for side := range row.values {
		if values := row.values[side]; values != nil {
			record.DecodeCompact(record.Borrow(values), r.slots[side], slots)
			continue
		}
		for i, slot := range r.slots[side] {
			if slot != record.NoSlot {
				slots[slot] = r.absent[side][i]
			}
		}
	}
	for _, slot := range r.lacking {
		slots[slot] = record.Value{}
	}
}
