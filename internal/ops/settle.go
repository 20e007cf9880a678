package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Settle follows a lookup in a KV bucket whose rows may be retracted. It keeps what each row has found,
// and retracts it with that, since the bucket may have changed meanwhile.
//
// An entry's key is the row's place and its other values. Its value is where those start, and what the row has found.
type Settle struct {
	// Slots have the other values, and Found the lookup's, on both sides of the step.
	Slots []record.Slot
	Found record.Slot
}

type settleCombiner struct {
	*Settle
	SortBuffer
	values []record.Value
}

// NewCombiner implements Reducer.
func (s *Settle) NewCombiner() Combiner {
	return &settleCombiner{Settle: s, SortBuffer: newSortBuffer(func(key, _ []byte) []byte { return key })}
}

// NewOperator implements Reducer.
func (s *Settle) NewOperator(host Host) Operator { return byWindow(s, new(NoPrefix()), host) }

func (c *settleCombiner) Push(env *expr.Env) {
	c.key, c.values = appendCount(append(c.key[:0], env.Place...), env.Rows.Count), c.values[:0]
	c.value = record.AppendCompact(binary.AppendUvarint(c.value[:0], uint64(len(c.key))), env.Slots[c.Found:c.Found+1])
	for _, slot := range c.Slots {
		c.values = append(c.values, env.Slots[slot])
	}
	c.key = record.AppendCompact(c.key, c.values)
	c.push(env)
}

func (*Settle) fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// restore puts an entry's row in its slots, and returns its place.
func (s *Settle) restore(key, value []byte, slots []record.Value) []byte {
	placeBytes, found := state.CutCount(value)
	record.DecodeCompact(record.Borrow(key[placeBytes:]), s.Slots, slots)
	record.DecodeCompact(record.Borrow(found), []record.Slot{s.Found}, slots)
	return key[:placeBytes]
}

func (s *Settle) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	for in.Valid() && emit(s.restore(in.Key(), in.Value(), env.Slots)) {
		in.Next()
	}
}

// settleChanger keeps for each entry's key its count and its first value.
type settleChanger struct {
	*Updater
	step         *Settle
	stored, next []byte
}

func (s *Settle) newChanger(u *Updater) changer { return &settleChanger{Updater: u, step: s} }

func (c *settleChanger) apply(in *changes) {
	for ; in.Valid(); in.Next() {
		var found bool
		count, value := int64(0), in.Value()
		if c.stored, found = c.table.Get(c.stored[:0], c.ownKey(valueKind, in.Key())); found {
			count, value = state.CutCount(c.stored)
		}
		switch {
		case count+in.weight < 0:
			// The lookup has rejected the row.
			continue
		case count+in.weight == 0:
			c.table.Delete(c.name)
		default:
			c.next = append(binary.AppendUvarint(c.next[:0], uint64(count+in.weight)), value...)
			c.table.Put(c.name, c.next, found)
		}
		c.table.Counts.Keys += in.weight
		c.emit(c.step.restore(in.Key(), value, c.env.Slots), in.weight)
	}
}

func (*settleChanger) expire(record.Instant, []byte) {}

func (c *settleChanger) emitAll(weight int64) {
	for key := range c.groups(nil, valueKind) {
		c.stored, _ = c.table.Get(c.stored[:0], c.ownKey(valueKind, key))
		count, value := state.CutCount(c.stored)
		for range count {
			c.emit(c.step.restore(key, value, c.env.Slots), weight)
		}
	}
}
