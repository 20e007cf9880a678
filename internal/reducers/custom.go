package reducers

import (
	"cmp"
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/extension"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Custom gives each whole group to a user's reducer.
//
// An entry's key is the group, the order's values, and what the reducer takes of the record. Its
// value is where the order's values and the record start.
type Custom struct {
	Within Within
	By     []expr.Eval
	Order  []Term
	Site   *extension.Site
	// Columns receive the values of By, and Row those of each row that the reducer emits.
	Columns, Row []record.Slot
}

type customCombiner struct {
	*Custom
	Buffer
}

// NewCombiner implements Reducer.
func (c *Custom) NewCombiner() Combiner {
	return &customCombiner{c, Buffer{Group: func(key, value []byte) []byte { return c.Within.group(key[:uvarint(value)]) }}}
}

func (c *customCombiner) Stage(env *expr.Env) {
	key := c.Keys.Open()
	start := len(key)
	key = appendValues(c.Within.AppendKey(key, env.Slots), c.By, env)
	value := binary.AppendUvarint(c.Values.Open(), uint64(len(key)-start))
	key = appendOrder(key, c.Order, env)
	c.Values.Close(binary.AppendUvarint(value, uint64(len(key)-start)))
	c.Keys.Close(append(key, c.Site.Checked(env).Str()...))
	c.Staged(env)
}

// Fold implements Reducer.
func (c *Custom) Fold(in *state.Merge, out *state.Writer) { state.Copy(in, out) }

// Emit implements Reducer. A row's key is its group and its number there. A group's rows wait until
// the reducer has returned, so that one which fails emits none.
func (c *Custom) Emit(in *state.Merge, records *Shelf, env *expr.Env, emit func(key []byte) bool) {
	rows := newShelf(records.memory, records.blockBytes)
	defer func() {
		records.err = cmp.Or(records.err, rows.err)
		rows.clear()
	}()
	var group, key []byte
	for in.Valid() && rows.err == nil {
		group = append(group[:0], in.Key()[:uvarint(in.Value())]...)
		for records.clear(); in.Under(group); in.Next() {
			_, recordAt := cutCount(in.Value())
			records.add(in.Key()[uvarint(recordAt):])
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
			decodeInto(group[c.Within.prefix(group, 0):], c.Columns, env.Slots)
			decodeInto(row, c.Row, env.Slots)
			key, number = binary.BigEndian.AppendUint64(append(key[:0], group...), number), number+1
			if !emit(key) {
				return
			}
		}
	}
}

func (c *Custom) reduce(records, rows *Shelf) error {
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
