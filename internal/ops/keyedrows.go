package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/vec"
)

// keyedRows takes the rows of one Advance of a keyedOperator. Once there have been many, it has them made in a bulk, and emits them together.
type keyedRows struct {
	env  *expr.Env
	emit Emit
	// bulk may be nil.
	bulk BulkEmitter
	// sent counts the rows that have gone on their own. A bulk's room is worth making after many.
	sent, many int

	// Unless rows is nil, the Env's slots are the next of those, and own are what they were. arena has what the rows borrow.
	rows     *vec.Rows
	mostRows int
	own      []record.Value
	keys     state.Strings
	arena    []byte
}

// add takes the row in the Env's slots, and reports whether to go on.
func (r *keyedRows) add(key []byte) bool {
	if r.rows == nil {
		going := r.emit(key)
		r.sent++
		if r.sent >= r.many && r.bulk != nil {
			r.rows, r.own = r.bulk.Rows(), r.env.Slots
			r.mostRows = r.rows.Cap()
			r.begin()
		}
		return going
	}
	row := r.env.Slots
	for i := range row {
		if row[i].Size() > 0 {
			row[i].Keep(&r.arena)
		}
	}
	r.keys.Add(key)
	if failure := r.env.Err(); failure != nil {
		return r.flush(failure)
	}
	r.env.Reset()
	if r.keys.Len() == r.mostRows || len(r.arena)+r.keys.Bytes() >= maxBulkBytes {
		return r.flush(nil)
	}
	r.env.Slots = r.rows.Row(r.keys.Len())
	return true
}

func (r *keyedRows) begin() {
	// The steps that have taken the rows before have left values in them, which may no longer be valid.
	clear(r.rows.Values)
	r.keys.Truncate(0)
	r.env.Slots, r.arena = r.rows.Row(0), r.arena[:0]
}

// flush emits the rows, the last of which may have a failure, and reports whether to go on.
func (r *keyedRows) flush(failure error) (going bool) {
	var taken bool
	r.env.Reset()
	r.rows.Len, r.env.Slots, going = r.keys.Len(), r.own, true
	if failure == nil && r.rows.Len > 0 {
		taken, going = r.bulk.Emit(nil)
	}
	for i := 0; i < r.keys.Len() && going && !taken; i++ {
		copy(r.own, r.rows.Row(i))
		if i == r.keys.Len()-1 && failure != nil {
			r.env.Fail(failure)
		}
		going = r.emit(r.keys.At(i))
	}
	if failure != nil {
		// More may fail.
		r.rows, r.sent = nil, 0
		r.keys.Truncate(0)
	} else {
		r.begin()
	}
	return going
}

// finish emits the rows that are left, if asked to, and gives the Env its slots back.
func (r *keyedRows) finish(going bool) {
	if r.rows != nil {
		if going {
			r.flush(nil)
		}
		r.env.Slots = r.own
	}
	*r = keyedRows{many: r.many}
}
