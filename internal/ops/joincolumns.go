package ops

import (
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

// JoinColumns describes a join whose sides send only some values, as record.AppendCompact writes them, and whose rows are columns.
type JoinColumns struct {
	// Names has, by Side, the fields that a record sends, and Values has this side's. The first KnownValues are never missing.
	Names       [2][]string
	Values      []expr.Vector
	KnownValues int
	// Outputs receive the fields of a row.
	Outputs []record.Column
}

// countIn returns how many of the values some rows may have. Most of the last are sent only in case a record has them.
func (j *JoinColumns) countIn(rows *vec.Rows) int {
	count := len(j.Values)
	for count > j.KnownValues && j.Values[count-1].Passes == expr.AllValues && !rows.Has(j.Values[count-1].Slot) {
		count--
	}
	return count
}

// gather puts a record's first values in dst, and returns a bit for each that it has.
func (j *JoinColumns) gather(dst []record.Value, count int, env *expr.Env) (fields uint64) {
	fillValues(dst, j.Values[:count], env)
	for i := range count {
		v := &dst[i]
		if !v.Missing() {
			fields |= 1 << i
		} else if i < j.KnownValues {
			*v, fields = record.NullValue(), fields|1<<i
		}
	}
	return fields
}

// columnSlots puts such values in the slots of a row.
type columnSlots struct {
	// slots has, by Side, the slot of each value, or record.NoSlot. absent has what those slots get from no record.
	slots  [2][]record.Slot
	absent [2][]record.Value
	// lacking are the outputs that neither side has.
	lacking []record.Slot
}

// findSlots gives each output the value that has its name.
func (r *columnSlots) findSlots(j *JoinColumns, naming *naming) {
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

// fill takes, by Side, the values of the row's records. Those of one side may be nil.
func (r *columnSlots) fill(slots []record.Value, sides *[2][]byte) {
	for side := range sides {
		if values := sides[side]; values != nil {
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
