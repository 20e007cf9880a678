package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/state"
)

// Sort puts all records in one order. Partitions share the records by a hash of their leads,
// and the publisher's merge makes their orders one.
//
// An entry's key is the order's values and then the record as a tiebreak. Its value is where the record starts.
type Sort struct {
	Prefix  KeyPrefix
	Order   []Term
	Records RecordCodec
	// WholeKeys is set if a later step goes by the rows' order, which the start of their keys does not settle.
	WholeKeys bool
	// ShortLeads leaves the record out of the lead where the order's values are long. Records that tie in those then share a partition.
	ShortLeads bool
	// by makes the entries those of a Top.
	by []expr.Vector
}

type sortCombiner struct {
	*Sort
	SortBuffer
}

// NewOperator implements Reducer.
func (s *Sort) NewOperator(host Host) Operator { return byWindow(s, &s.Prefix, host) }

// NewCombiner implements Reducer.
func (s *Sort) NewCombiner() Combiner {
	return &sortCombiner{s, newSortBuffer(func(key, value []byte) []byte { return s.Prefix.group(s.lead(key, value)) })}
}

// lead returns the order's values and, against skew in those, the start of the record. Records with one lead meet in one
// partition, so the lead is all that the publisher needs to merge by. It is part of the stored format.
func (s *Sort) lead(key, value []byte) []byte {
	const longOrderBytes, recordBytes = 16, 32
	end := uvarint(value)
	if !s.ShortLeads || end-s.Prefix.length(key, 0) < longOrderBytes {
		end = min(end+recordBytes, len(key))
	}
	return key[:end]
}

func (c *sortCombiner) Push(env *expr.Env) {
	key := appendOrder(appendGroup(c.Prefix.AppendKey(c.key[:0], env.Slots), c.by, env), c.Order, env)
	c.value = binary.AppendUvarint(c.value[:0], uint64(len(key)))
	c.key = c.Records.appendTiebreak(key, env)
	c.push(env)
}

func (s *Sort) fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

func (s *Sort) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	var scratch []byte
	for ; in.Valid(); in.Next() {
		key := in.Key()
		s.Records.restoreTiebreak(key[uvarint(in.Value()):], &scratch, env.Slots)
		if !s.WholeKeys {
			key = s.lead(key, in.Value())
		}
		if !emit(key) {
			return
		}
	}
}

func uvarint(b []byte) int {
	n, _ := state.CutCount(b)
	return int(n)
}
