package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Top keeps the first N records of each group. Each task sends only its own first N.
//
// An entry's key is the group, the order's values and the record as a tiebreak. Its value is where the record starts.
type Top struct {
	Prefix KeyPrefix
	By     []expr.Vector
	Order  []Term
	N      int
	// Ties keeps all that tie with the last, and Unique one record for each order value.
	Ties, Unique bool
	Records      RecordCodec
	// Rank receives the rank, unless it is record.NoSlot.
	Rank record.Slot
	// Identity receives, where results update, the values of By and then the row's position.
	Identity []record.Slot
	// Checks are as in Aggregate.
	Checks []int
}

// ranking picks the entries that make their groups' tops, from all in their order.
type ranking struct {
	*Top
	// last has the group and the order's values of the last that did.
	last       []byte
	groupBytes int
	// kept counts those of that group.
	kept, rank int
}

func (r *ranking) group() []byte { return r.last[:r.groupBytes] }

// next returns an entry's rank, or 0 if it does not make the top.
func (r *ranking) next(key, value []byte) int {
	if r.kept == 0 || !bytes.HasPrefix(key, r.group()) {
		r.kept, r.groupBytes = 0, r.Prefix.length(key, len(r.By))
	}
	key = key[:uvarint(value)]
	tied := r.kept > 0 && bytes.Equal(key, r.last)
	if tied && r.Unique || r.kept >= r.N && (!tied || !r.Ties) {
		return 0
	}
	r.kept++
	if !tied || !r.Ties {
		r.rank = r.kept
	}
	r.last = append(r.last[:0], key...)
	return r.rank
}

// walk calls keep at each entry that makes its group's top, until keep returns false.
func (t *Top) walk(in *state.Merge, keep func(rank int) bool) {
	for ranks := (ranking{Top: t}); in.Valid(); in.Next() {
		if rank := ranks.next(in.Key(), in.Value()); rank > 0 && !keep(rank) {
			return
		}
	}
}

// NewOperator implements Reducer.
func (t *Top) NewOperator(host Host) Operator { return byWindow(t, &t.Prefix, host) }

func (t *Top) fold(in *state.Merge, out *state.Writer) {
	t.walk(in, func(int) bool {
		out.Add(in.Key(), in.Value())
		return true
	})
}

func (t *Top) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	var groups spellingWatch
	var scratch, ranked []byte
	t.walk(in, func(rank int) bool {
		key := in.Key()
		if rank == 1 {
			groups.see(key[:t.Prefix.length(key, len(t.By))], t.Prefix.length(key, 0), t.Checks, env)
		}
		t.Records.restoreTiebreak(key[uvarint(in.Value()):], &scratch, env.Slots)
		if t.Rank == record.NoSlot {
			return emit(key)
		}
		env.Slots[t.Rank] = record.Int(int64(rank))
		// Equal records differ in their ranks.
		ranked = binary.BigEndian.AppendUint32(append(ranked[:0], key...), uint32(rank))
		return emit(ranked)
	})
}
