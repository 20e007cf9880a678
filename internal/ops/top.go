package ops

import (
	"bytes"
	"container/heap"
	"encoding/binary"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Top keeps the first N records of each group. Each task sends only its own first N.
//
// An entry's key is the group, the order's values and the record as a tiebreak. Its value is where the record starts.
type Top struct {
	Prefix KeyPrefix
	By     []expr.Eval
	Order  []Term
	N      int
	// Ties keeps all that tie with the last, and Unique one record for each order value.
	Ties, Unique bool
	Records      RecordCodec
	// Rank receives the rank, unless it is record.NoSlot.
	Rank record.Slot
	// Checks are as in Aggregate.
	Checks []int
}

// walk calls keep at each entry that makes its group's top, until keep returns false.
func (t *Top) walk(in *state.Merge, keep func(rank int) bool) {
	var group, order []byte
	for in.Valid() {
		group = append(group[:0], in.Key()[:t.Prefix.length(in.Key(), len(t.By))]...)
		for kept, rank := 0, 0; in.Under(group); in.Next() {
			next := in.Key()[:uvarint(in.Value())]
			tied := kept > 0 && bytes.Equal(next, order)
			if tied && t.Unique || kept >= t.N && (!tied || !t.Ties) {
				continue
			}
			kept++
			if !tied || !t.Ties {
				rank = kept
			}
			order = append(order[:0], next...)
			if !keep(rank) {
				return
			}
		}
	}
}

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

// candidate is a record that may make the top: its order's values, then itself.
type candidate struct {
	data       []byte
	orderBytes int
}

func (c *candidate) order() []byte { return c.data[:c.orderBytes] }

// topHeap is one group's first N, as a heap with the last of them on top.
type topHeap struct {
	heap []*candidate
	// tied are those beyond N that tie with the last.
	tied []*candidate
}

func (l *topHeap) Len() int           { return len(l.heap) }
func (l *topHeap) Less(i, j int) bool { return bytes.Compare(l.heap[i].data, l.heap[j].data) > 0 }
func (l *topHeap) Swap(i, j int)      { l.heap[i], l.heap[j] = l.heap[j], l.heap[i] }
func (l *topHeap) Push(x any)         { l.heap = append(l.heap, x.(*candidate)) }
func (l *topHeap) Pop() any           { panic("rows of the heap are replaced, never popped") }

type topCombiner struct {
	*Top
	groups state.Table
	heaps  []topHeap
	// byOrder finds a leader by its group and order, under Unique.
	byOrder map[string]*candidate
	bytes   int

	// pushed has three strings for each row: its group, its order and its record.
	pushed state.Strings
	// pushedSize counts the groups and orders alone, those of losers too: which rows lose depends on earlier records.
	pushedSize int
	scratch    []byte
}

const candidateOverheadBytes = 64

// NewOperator implements Reducer.
func (t *Top) NewOperator(host Host) Operator { return byWindow(t, &t.Prefix, host) }

// NewCombiner implements Reducer.
func (t *Top) NewCombiner() Combiner { return &topCombiner{Top: t, byOrder: map[string]*candidate{}} }

func (c *topCombiner) Push(env *expr.Env) {
	first, before := c.pushed.Len(), c.pushed.Bytes()
	c.pushed.End(appendGroup(c.Prefix.AppendKey(c.pushed.Begin(), env.Slots), c.By, env))
	c.pushed.End(appendOrder(c.pushed.Begin(), c.Order, env))
	c.pushedSize += c.pushed.Bytes() - before
	// Most rows lose to a full heap, and their records need not be encoded.
	if g, ok := c.groups.Find(c.pushed.At(first)); ok && c.loses(&c.heaps[g], c.pushed.At(first+1)) {
		c.pushed.Truncate(first)
	} else {
		c.pushed.End(c.Records.appendTiebreak(c.pushed.Begin(), env))
	}
	env.NotePushed(c.pushedSize, c.pushed.Bytes())
}

func (c *topCombiner) loses(l *topHeap, order []byte) bool {
	return len(l.heap) == c.N && bytes.Compare(order, l.heap[0].order()) > 0
}

func (c *topCombiner) Apply() {
	for i := 0; i < c.pushed.Len(); i += 3 {
		group, order := c.pushed.At(i), c.pushed.At(i+1)
		g, added := c.groups.Add(group)
		if added {
			c.heaps = append(c.heaps, topHeap{})
			c.bytes += candidateOverheadBytes
		}
		if l := &c.heaps[g]; !c.loses(l, order) {
			c.admit(l, group, &candidate{slices.Concat(order, c.pushed.At(i+2)), len(order)})
		}
	}
	c.Discard()
}

func (c *topCombiner) admit(l *topHeap, group []byte, newcomer *candidate) {
	c.bytes += len(newcomer.data) + candidateOverheadBytes
	if c.Unique {
		c.scratch = append(append(c.scratch[:0], group...), newcomer.order()...)
		if rival := c.byOrder[string(c.scratch)]; rival != nil {
			// Orders are distinct, so a smaller record does not move its leader in the heap.
			if bytes.Compare(newcomer.data, rival.data) < 0 {
				rival.data, newcomer.data = newcomer.data, rival.data
			}
			c.drop(newcomer)
			return
		}
		c.byOrder[string(c.scratch)] = newcomer
	}
	if len(l.heap) < c.N {
		heap.Push(l, newcomer)
		return
	}
	loser := newcomer
	if bytes.Compare(newcomer.data, l.heap[0].data) < 0 {
		loser, l.heap[0] = l.heap[0], newcomer
		heap.Fix(l, 0)
	}
	if c.Ties && bytes.Equal(loser.order(), l.heap[0].order()) {
		l.tied = append(l.tied, loser)
		return
	}
	if c.Unique {
		c.scratch = append(c.scratch[:len(group)], loser.order()...)
		delete(c.byOrder, string(c.scratch))
	}
	c.drop(loser)
	c.drop(l.tied...)
	l.tied = nil
}

func (c *topCombiner) drop(losers ...*candidate) {
	for _, loser := range losers {
		c.bytes -= len(loser.data) + candidateOverheadBytes
	}
}

func (c *topCombiner) Discard() {
	c.pushed.Truncate(0)
	c.pushedSize = 0
}

func (c *topCombiner) Bytes() int { return c.groups.Bytes() + c.bytes }

func (c *topCombiner) Flush(route *Router) {
	var value [binary.MaxVarintLen64]byte
	for _, g := range c.groups.Keys.Sorted() {
		group, l := c.groups.Keys.At(int(g)), c.heaps[g]
		out := route.To(c.Prefix.valueGroup(group, &c.scratch))
		all := slices.Concat(l.heap, l.tied)
		slices.SortFunc(all, func(a, b *candidate) int { return bytes.Compare(a.data, b.data) })
		for _, leader := range all {
			c.scratch = append(append(c.scratch[:0], group...), leader.data...)
			out.Add(c.scratch, binary.AppendUvarint(value[:0], uint64(len(group)+leader.orderBytes)))
		}
	}
	c.groups.Reset()
	clear(c.byOrder)
	c.heaps, c.bytes = nil, 0
}
