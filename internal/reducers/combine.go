package reducers

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// groupNumberBytes is the size of the group's number at the start of a key in the members table.
const groupNumberBytes = 4

type aggregateCombiner struct {
	*Aggregate
	groups state.Table
	cells  []cells
	// members has the values of all series, keyed by group number, series and value.
	members state.Table
	counts  []uint64

	// Each staged row has a key, the arguments of all calls, and a value for each series.
	stagedKeys   state.Strings
	stagedValues []record.Value
	scratch      []byte
}

// NewCombiner implements Reducer.
func (a *Aggregate) NewCombiner() Combiner {
	return &aggregateCombiner{Aggregate: a, cells: a.newCells()}
}

func (c *aggregateCombiner) Stage(env *expr.Env) {
	c.stagedKeys.Close(appendValues(c.Within.AppendKey(c.stagedKeys.Open(), env.Slots), c.By, env))
	for i := range c.Calls {
		for _, arg := range c.Calls[i].Args {
			c.stagedValues = append(c.stagedValues, arg(env))
		}
	}
	for _, series := range c.Series {
		c.stagedValues = append(c.stagedValues, series(env))
	}
	if c.stagedKeys.Bytes()+32*len(c.stagedValues) > maxStagedBytes {
		env.Fail(errTooManyRows)
	}
}

func (c *aggregateCombiner) Apply() {
	values := c.stagedValues
	for row := range c.stagedKeys.Len() {
		key := c.stagedKeys.At(row)
		if c.inSessions() {
			key = c.sessionKey(key)
		}
		group, added := c.groups.Add(key)
		for i, cells := range c.cells {
			if added {
				cells.grow()
			}
			args := values[:len(c.Calls[i].Args)]
			if values = values[len(args):]; len(args) == 0 || !args[0].IsNull() && !args[len(args)-1].IsNull() {
				cells.add(group, args)
			}
		}
		for series, v := range values[:len(c.Series)] {
			if !v.IsNull() {
				c.addMember(group, series, v)
			}
		}
		values = values[len(c.Series):]
	}
	c.Discard()
}

func (c *aggregateCombiner) addMember(group, series int, v record.Value) {
	c.scratch = record.Append(append(binary.BigEndian.AppendUint32(c.scratch[:0], uint32(group)), byte(series)), v)
	member, added := c.members.Add(c.scratch)
	if added {
		c.counts = append(c.counts, 0)
	}
	c.counts[member]++
}

// sessionKey moves the pane from the start of key to its end, so that a group's panes lie together.
func (c *aggregateCombiner) sessionKey(key []byte) []byte {
	c.scratch = append(append(c.scratch[:0], key[windows.KeyBytes:]...), key[:paneSuffixBytes]...)
	return c.scratch
}

func (c *aggregateCombiner) Discard() {
	c.stagedKeys.Truncate(0)
	c.stagedValues = c.stagedValues[:0]
}

func (c *aggregateCombiner) Bytes() int {
	const sortingBytes = 36
	total := c.groups.Bytes() + c.members.Bytes() + sortingBytes*(c.groups.Keys.Len()+len(c.counts))
	for _, cells := range c.cells {
		total += cells.bytes()
	}
	return total
}

func (c *aggregateCombiner) Flush(route Router) {
	groups := c.groups.Keys.Sorted()
	members := c.sortedMembers(groups)
	var value []byte
	for rank, group := range groups {
		key := c.groups.Keys.At(int(group))
		var out *state.Writer
		if c.inSessions() {
			out = route(key[:len(key)-paneSuffixBytes])
		} else {
			out = route(c.Within.group(key))
		}
		value = appendPartials(value[:0], c.cells, int(group))
		out.Add(key, value)
		c.scratch = append(c.scratch[:0], key...)
		for ; len(members) > 0; members = members[1:] {
			member := c.members.Keys.At(int(members[0]))
			if binary.BigEndian.Uint32(member) != uint32(rank) {
				break
			}
			c.scratch = append(c.scratch[:len(key)], member[groupNumberBytes:]...)
			value = binary.AppendUvarint(value[:0], c.counts[members[0]])
			out.Add(c.scratch, value)
		}
	}
	c.groups.Reset()
	c.members.Reset()
	c.counts = c.counts[:0]
	for _, cells := range c.cells {
		cells.reset()
	}
}

// sortedMembers sorts the members by group, in the given order. It overwrites each member's group
// number with the group's rank, which spoils the table.
func (c *aggregateCombiner) sortedMembers(groups []uint32) []uint32 {
	if len(c.counts) == 0 {
		return nil
	}
	ranks := make([]uint32, len(groups))
	for rank, group := range groups {
		ranks[group] = uint32(rank)
	}
	for i := range c.counts {
		member := c.members.Keys.At(i)
		binary.BigEndian.PutUint32(member, ranks[binary.BigEndian.Uint32(member)])
	}
	return c.members.Keys.Sorted()
}
