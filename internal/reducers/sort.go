package reducers

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/state"
)

// Sort puts all records in one order. Partitions share the records by a hash that takes in more than
// the order's values, so skew in those does not matter, and the publisher's merge makes their orders one.
//
// An entry's key is the order's values and then the record. Its value is where the record starts.
type Sort struct {
	Within  Within
	Order   []Term
	Records Carrier
}

type sortCombiner struct {
	*Sort
	Buffer
}

// NewCombiner implements Reducer.
func (s *Sort) NewCombiner() Combiner {
	return &sortCombiner{s, Buffer{Group: func(key, value []byte) []byte { return s.Within.group(sortLead(key, value)) }}}
}

// sortLead returns the order's values and the start of the record. Records with one lead meet in one
// partition, so the lead is all that the publisher needs to merge by. It is part of the stored format.
func sortLead(key, value []byte) []byte {
	const recordBytes = 32
	return key[:min(uvarint(value)+recordBytes, len(key))]
}

func (c *sortCombiner) Stage(env *expr.Env) {
	key := c.Keys.Open()
	start := len(key)
	key = appendOrder(c.Within.AppendKey(key, env.Slots), c.Order, env)
	c.Values.Close(binary.AppendUvarint(c.Values.Open(), uint64(len(key)-start)))
	c.Keys.Close(c.Records.append(key, env.Slots))
	c.Staged(env)
}

// Fold implements Reducer.
func (s *Sort) Fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// Emit implements Reducer.
func (s *Sort) Emit(in *state.Merge, _ *Shelf, env *expr.Env, emit func(key []byte) bool) {
	for ; in.Valid(); in.Next() {
		s.Records.restore(in.Key()[uvarint(in.Value()):], env.Slots)
		if !emit(sortLead(in.Key(), in.Value())) {
			return
		}
	}
}

func uvarint(b []byte) int {
	n, _ := binary.Uvarint(b)
	return int(n)
}
