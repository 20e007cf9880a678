package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// groupNumberBytes is the size of the group's number at the start of a key in the members table.
const groupNumberBytes = 4

// aggregateCombiner lets applied rows wait until it has a few hundred, and then adds them one
// column at a time, so that their reads from memory overlap.
type aggregateCombiner struct {
	*Aggregate
	groups       state.Table
	accumulators []agg.Accumulator
	// members has the values of all series, keyed by group number, series and value.
	members state.Table
	counts  state.Column[uint64]

	// Each waiting row has a key, a value in each column, and a member for each series that is not null.
	keys       state.Strings
	columns    []argumentColumn
	newMembers state.Strings
	// arena has the arguments' bytes.
	arena []byte
	// Rows and members past these are only pushed.
	appliedRows, appliedMembers, appliedBytes int

	numbers, memberNumbers []uint32
	scratch                []byte
}

// argumentColumn is one argument of one call, with its value for each waiting row.
type argumentColumn struct {
	arg    expr.Eval
	values []record.Value
}

// NewCombiner implements Reducer.
func (a *Aggregate) NewCombiner() Combiner {
	c := &aggregateCombiner{Aggregate: a, accumulators: a.newAccumulators()}
	for _, call := range a.Calls {
		for _, arg := range call.Args {
			c.columns = append(c.columns, argumentColumn{arg: arg})
		}
	}
	return c
}

func (c *aggregateCombiner) Push(env *expr.Env) {
	row, key := c.keys.Len(), c.keys.Begin()
	start := len(key)
	key = appendGroup(c.Prefix.AppendKey(key, env.Slots), c.By, env)
	if c.InSessions() {
		key = append(key[:start], c.sessionKey(key[start:])...)
	}
	c.keys.End(key)
	for i := range c.columns {
		column := &c.columns[i]
		column.values = append(column.values, column.arg(env))
		column.values[len(column.values)-1].Keep(&c.arena)
	}
	for series, value := range c.Series {
		if v := value(env); !v.IsNull() {
			// The row's number stands in for its group's.
			c.newMembers.End(record.AppendKey(append(binary.BigEndian.AppendUint32(c.newMembers.Begin(), uint32(row)), byte(series)), v))
		}
	}
	size := c.waitingBytes() - c.appliedBytes
	env.NotePushed(size, size)
}

func (c *aggregateCombiner) waitingBytes() int {
	return c.keys.Bytes() + c.newMembers.Bytes() + len(c.arena) + 32*len(c.columns)*c.keys.Len()
}

// sessionKey moves the pane from the start of key to its end, so that a group's panes lie together.
func (c *aggregateCombiner) sessionKey(key []byte) []byte {
	c.scratch = append(append(c.scratch[:0], key[windows.KeyBytes:]...), key[:paneSuffixBytes]...)
	return c.scratch
}

func (c *aggregateCombiner) Apply() {
	const mostWaitingBytes = 256 << 10
	c.appliedRows, c.appliedMembers, c.appliedBytes = c.keys.Len(), c.newMembers.Len(), c.waitingBytes()
	if c.appliedRows >= state.FetchAhead || c.appliedBytes >= mostWaitingBytes {
		c.addWaiting()
	}
}

func (c *aggregateCombiner) Discard() {
	c.keys.Truncate(c.appliedRows)
	c.newMembers.Truncate(c.appliedMembers)
	for i := range c.columns {
		c.columns[i].values = c.columns[i].values[:c.appliedRows]
	}
	if c.appliedRows == 0 {
		c.arena = c.arena[:0]
	} else if len(c.arena) > 0 {
		// What was discarded still takes room in the arena.
		c.Apply()
	}
}

// addWaiting adds the waiting rows, all of which are applied.
func (c *aggregateCombiner) addWaiting() {
	before, columns := c.groups.Keys.Len(), c.columns
	c.numbers = c.groups.AddAll(c.numbers[:0], &c.keys)
	for i, accumulator := range c.accumulators {
		for range c.groups.Keys.Len() - before {
			accumulator.Grow()
		}
		accumulator.Fetch(c.numbers)
		arity := len(c.Calls[i].Args)
		var args, seconds []record.Value
		if arity > 0 {
			args, seconds = columns[0].values, columns[arity-1].values
		}
		accumulator.Add(c.numbers, args, seconds)
		columns = columns[arity:]
	}
	for i := range c.newMembers.Len() {
		member := c.newMembers.At(i)
		binary.BigEndian.PutUint32(member, c.numbers[binary.BigEndian.Uint32(member)])
	}
	c.memberNumbers = c.members.AddAll(c.memberNumbers[:0], &c.newMembers)
	for len(c.counts.At) < c.members.Keys.Len() {
		c.counts.Grow()
	}
	for _, member := range c.memberNumbers {
		c.counts.At[member]++
	}
	c.appliedRows, c.appliedMembers, c.appliedBytes = 0, 0, 0
	c.Discard()
}

func (c *aggregateCombiner) Bytes() int {
	total := c.appliedBytes + c.groups.Bytes() + c.members.Bytes() + sortingBytes*(c.groups.Keys.Len()+len(c.counts.At))
	for _, accumulator := range c.accumulators {
		total += accumulator.Bytes()
	}
	return total
}

func (c *aggregateCombiner) Flush(route *Router) {
	c.addWaiting()
	groups := c.groups.Keys.Sorted()
	members := c.sortedMembers(groups)
	var value []byte
	var next int
	for rank, group := range groups {
		if some := ahead(groups, rank); some != nil {
			c.groups.Keys.Fetch(some)
			for _, accumulator := range c.accumulators {
				accumulator.Fetch(some)
			}
		}
		key := c.groups.Keys.At(int(group))
		out := route.To(c.Route(key, &c.scratch))
		value = appendPartials(value[:0], c.accumulators, int(group))
		out.Add(key, value)
		c.scratch = append(c.scratch[:0], key...)
		for ; next < len(members); next++ {
			if some := ahead(members, next); some != nil {
				c.members.Keys.Fetch(some)
				c.counts.Fetch(some)
			}
			member := c.members.Keys.At(int(members[next]))
			if binary.BigEndian.Uint32(member) != uint32(rank) {
				break
			}
			c.scratch = append(c.scratch[:len(key)], member[groupNumberBytes:]...)
			value = binary.AppendUvarint(value[:0], c.counts.At[members[next]])
			out.Add(c.scratch, value)
		}
	}
	c.groups.Reset()
	c.members.Reset()
	c.counts.Reset()
	for _, accumulator := range c.accumulators {
		accumulator.Reset()
	}
}

// sortedMembers sorts the members by group, in the given order. It overwrites each member's group
// number with the group's rank, which spoils the table.
func (c *aggregateCombiner) sortedMembers(groups []uint32) []uint32 {
	if len(c.counts.At) == 0 {
		return nil
	}
	ranks := make([]uint32, len(groups))
	for rank, group := range groups {
		ranks[group] = uint32(rank)
	}
	for i := range c.counts.At {
		member := c.members.Keys.At(i)
		binary.BigEndian.PutUint32(member, ranks[binary.BigEndian.Uint32(member)])
	}
	return c.members.Keys.Sorted()
}
