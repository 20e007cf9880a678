package ops

import (
	"bytes"
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// topCombiner gathers the rows that may make the top, and prunes them whenever they have doubled. A row that
// comes after the last of a full top loses at once, which most do, and its record is never encoded.
type topCombiner struct {
	*Top
	SortBuffer
	// spare takes the entries that a pruning keeps.
	spare state.Entries
	// full has a bar for each group whose top was full at the last pruning.
	full state.Table
	// pruneAt is the size of the entries that calls for the next.
	pruneAt int
	// pushedSize counts the groups and orders alone, those of losers too: which rows lose depends on earlier records.
	pushedSize int

	terms    []expr.Vector
	gathered columns
	groups   state.Strings
	refs     []state.Ref
	scratch  []byte
}

// bar is the order's values in the last entry of a full top.
type bar struct {
	// word has their first bytes, which settle most rows.
	word  uint64
	entry state.Ref
}

const leastPruneBytes = 64 << 10

// NewCombiner implements Reducer.
func (t *Top) NewCombiner() Combiner {
	c := &topCombiner{Top: t, SortBuffer: newSortBuffer(nil), full: state.Table{ValueBytes: state.FieldBytes[bar]()}, pruneAt: leastPruneBytes}
	for _, term := range t.Order {
		c.terms = append(c.terms, term.Value)
	}
	return c
}

func (c *topCombiner) Push(env *expr.Env) {
	c.key = appendGroup(c.Prefix.AppendKey(c.key[:0], env.Slots), c.By, env)
	group := c.full.Find(c.key)
	groupBytes := len(c.key)
	c.key = appendOrder(c.key, c.Order, env)
	if c.wins(group, groupBytes) {
		c.addRecord(env)
	}
	env.NotePushed(c.pushedSize, c.pushedBytes())
}

// PushAll implements BulkSink.
func (c *topCombiner) PushAll(e *Env) {
	c.groups.Truncate(0)
	e.appendGroups(&c.groups, &c.Prefix, c.By, nil)
	c.refs = c.full.FindAll(c.refs[:0], &c.groups)
	c.gathered.gather(e, c.terms)
	for row, i := range e.Bulk.Kept {
		c.key = append(c.key[:0], c.groups.At(row)...)
		groupBytes := len(c.key)
		for t := range c.Order {
			c.key = record.AppendOrdered(c.key, c.gathered.values[t*c.gathered.rows+row], c.Order[t].Descending)
		}
		if c.wins(c.refs[row], groupBytes) {
			e.seekWhole(i, 1)
			c.addRecord(&e.Env)
		}
	}
	e.NotePushed(c.pushedSize, c.pushedBytes())
}

// wins reports whether the row whose group and order are in key may make the top.
func (c *topCombiner) wins(group state.Ref, groupBytes int) bool {
	c.pushedSize += len(c.key)
	if group == state.NoRef {
		return true
	}
	last := state.Field[bar](c.full.Row(group), 0)
	if word := state.FirstWord(c.key[groupBytes:]); word != last.word {
		return word < last.word
	}
	key, value := c.Entries.At(last.entry)
	return bytes.Compare(c.key, key[:uvarint(value)]) <= 0
}

func (c *topCombiner) addRecord(env *expr.Env) {
	c.value = binary.AppendUvarint(c.value[:0], uint64(len(c.key)))
	c.key = c.Records.appendTiebreak(c.key, env)
	c.Entries.Add(c.key, c.value)
}

func (c *topCombiner) Apply() {
	if c.Entries.Bytes() >= c.pruneAt {
		c.prune()
	}
	c.pushedSize = 0
	c.SortBuffer.Apply()
}

func (c *topCombiner) Discard() {
	c.pushedSize = 0
	c.SortBuffer.Discard()
}

func (c *topCombiner) prune() {
	before, ranks := c.Entries.Bytes(), ranking{Top: c.Top}
	c.full.Reset()
	c.drain(func(key, value []byte) {
		if ranks.next(key, value) == 0 {
			return
		}
		entry := c.spare.Add(key, value)
		if ranks.kept == c.N {
			group, _ := c.full.Add(ranks.group())
			*state.Field[bar](c.full.Row(group), 0) = bar{state.FirstWord(ranks.last[ranks.groupBytes:]), entry}
		}
	})
	c.Entries, c.spare = c.spare, c.Entries
	c.pruneAt = max(2*c.Entries.Bytes(), leastPruneBytes)
	if 4*c.Entries.Bytes() > 3*before {
		// Few have lost, so the next is not worth its time as soon.
		c.pruneAt *= 2
	}
}

// Bytes counts the entries twice, for the spare.
func (c *topCombiner) Bytes() int { return c.SortBuffer.Bytes() + c.appliedBytes + c.full.Bytes() }

func (c *topCombiner) Flush(route *Router) {
	ranks := ranking{Top: c.Top}
	var out *state.Writer
	c.drain(func(key, value []byte) {
		if ranks.next(key, value) == 0 {
			return
		}
		if ranks.kept == 1 {
			out = route.To(c.Prefix.valueGroup(ranks.group(), &c.scratch))
		}
		out.Add(key, value)
	})
	c.full.Reset()
	c.pruneAt = leastPruneBytes
}
