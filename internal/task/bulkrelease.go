package task

import (
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
)

// bulkRelease is the ops.BulkEmitter of one release of a Partition.
type bulkRelease struct {
	*Partition
	out    *outbox
	chain  *runningChain
	commit func(*Entry) error
	// err receives what has stopped the release.
	err *error
	// place stands in for the rows' keys, which no step reads.
	place [4]byte
}

func (r *bulkRelease) Rows() *vec.Rows {
	return r.chain.bulkRows(func(int, []record.Value) {})
}

func (r *bulkRelease) Emit(prefix []byte) (taken, going bool) {
	// The last commit may cover some of these rows, or part of one.
	if r.emitted < r.last.Emitted || r.emitted == r.last.Emitted && r.last.Partial != nil {
		return false, true
	}
	env, bulk := r.chain.env, &r.chain.bulk
	own, rows := env.Slots, env.Bulk.Rows
	if bulk.single >= rows.Len {
		bulk.single -= rows.Len
		return false, true
	}
	for i := range rows.Len {
		r.stage.Prefix.Restore(prefix, rows.Row(i))
	}
	env.Place = r.place[:]
	r.chain.beginBulk(0, r.out.batch.Live())
	taken = r.out.runBulk(r.chain)
	env.Slots = own
	env.Begin()
	if !taken {
		bulk.backOff(rows.Len)
		return false, true
	}
	bulk.single, bulk.failures = 0, 0
	r.emitted, r.out.emitted, r.out.tally.rows = r.emitted+int64(rows.Len), r.out.emitted+int64(rows.Len), true
	*r.err = r.commitIfFull(r.out, r.commit)
	return true, *r.err == nil
}
