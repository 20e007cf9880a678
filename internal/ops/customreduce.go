package ops

import (
	"cmp"
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// CustomReduce gives each whole group to a user's reducer.
//
// An entry's key is the group, the order's values, and what the reducer takes of the record, with its spellings deferred.
// Its value is where the order's values and the record start.
type CustomReduce struct {
	Prefix KeyPrefix
	By     []expr.Vector
	Order  []Term
	Site   *extension.Site
	// Takes gives the list of what the reducer takes of a record.
	Takes expr.Eval
	// Arity is the length of that list.
	Arity int
	// Checks are as in Aggregate.
	Checks []int
	// Columns receive the values of By, and Row those of each row that the reducer emits.
	Columns, Row []record.Slot
}

type customCombiner struct {
	*CustomReduce
	SortBuffer
}

// NewOperator implements Reducer.
func (c *CustomReduce) NewOperator(host Host) Operator { return byWindow(c, &c.Prefix, host) }

// NewCombiner implements Reducer.
func (c *CustomReduce) NewCombiner() Combiner {
	var scratch []byte
	return &customCombiner{c, newSortBuffer(func(key, value []byte) []byte { return c.Prefix.valueGroup(key[:uvarint(value)], &scratch) })}
}

func (c *customCombiner) Push(env *expr.Env) {
	key := appendGroup(c.Prefix.AppendKey(c.key[:0], env.Slots), c.By, env)
	c.value = binary.AppendUvarint(c.value[:0], uint64(len(key)))
	key = appendOrder(key, c.Order, env)
	c.value = binary.AppendUvarint(c.value, uint64(len(key)))
	c.key = record.DeferSpellings(append(key, c.Takes(env).Str()...), len(key))
	c.push(env)
}

func (c *CustomReduce) fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// emit keys a row by its group and its number there. A group's rows wait until
// the reducer has returned, so that one which fails emits none.
func (c *CustomReduce) emit(in *state.Merge, records *spillBuffer, env *expr.Env, emit Emit) {
	rows := newSpillBuffer(records.memory, records.blockBytes)
	defer func() {
		records.err = cmp.Or(records.err, rows.err)
		rows.clear()
	}()
	var group, key, scratch []byte
	var groups spellingWatch
	for in.Valid() && rows.err == nil {
		group = append(group[:0], in.Key()[:uvarint(in.Value())]...)
		groups.see(group, c.Prefix.length(group, 0), c.Checks, env)
		for records.clear(); in.Under(group); in.Next() {
			_, recordAt := state.CutCount(in.Value())
			taken := in.Key()[uvarint(recordAt):]
			deferred := record.Borrow(taken)
			for range c.Arity {
				deferred = record.Skip(deferred)
			}
			values, _ := record.RestoreSpellings(record.Borrow(taken[:len(taken)-len(deferred)]), deferred, &scratch)
			key = append(key[:0], values...)
			records.add(key)
		}
		if in.Err() != nil || records.err != nil {
			return
		}
		err := c.reduce(records, rows)
		if records.err != nil || rows.err != nil {
			return
		}
		if err != nil {
			// One row of nulls carries the cause.
			rows.clear()
			rows.add(nil)
			c.Site.Fail(env, err)
		}
		var number uint64
		for row := range rows.all() {
			decodeInto(group[c.Prefix.length(group, 0):], c.Columns, env.Slots)
			decodeInto(row, c.Row, env.Slots)
			key, number = binary.BigEndian.AppendUint64(append(key[:0], group...), number), number+1
			if !emit(key) {
				return
			}
		}
	}
}

func (c *CustomReduce) reduce(records, rows *spillBuffer) error {
	rows.clear()
	return c.Site.Reduce(func(yield func(extension.Input) bool) {
		for values := range records.all() {
			if !yield(c.Site.With(record.Borrow(values))) {
				return
			}
		}
	}, func(row []byte) error {
		rows.add(row)
		return rows.err
	})
}
