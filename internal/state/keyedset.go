package state

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
)

// ErrNeverAdded is the error for a value that leaves a KeyedSet more often than it has entered.
var ErrNeverAdded = errors.New("a value has left a multiset more often than it entered")

// KeyedSet is a Multiset whose nodes are entries of a Keyed, so that it spills and is stored with that.
// One KeyedSet serves any number of sets, one at a time. A value that it returns is valid until its next call.
//
// A node's key is the set's and the node's number. The root is 0, and starts with the count of distinct values and the last number.
type KeyedSet struct {
	table           *Keyed
	key             []byte
	nameBytes       int
	total, distinct int64
	lastNode        uint64
	// path has, in its first nodes, those that were last read, from the root down.
	path    []*setNode
	nodes   int
	encoded []byte
}

// setNode has values with their counts or, if it is inner, children with their totals and the least values that belong there.
type setNode struct {
	number uint64
	inner  bool
	// stored is set if the table has an entry for it, and changed if that is out of date.
	stored, changed bool
	items           []setItem
	valueBytes      int
	// The values lie in buffer, or in added if they have come since that was read.
	buffer, added []byte
}

type setItem struct {
	value []byte
	count int64
	child uint64
}

// Open makes s the set of a name, with which no other key of the table may start.
func (s *KeyedSet) Open(table *Keyed, name []byte) {
	s.table, s.key, s.nameBytes = table, append(s.key[:0], name...), len(name)
	s.total, s.distinct, s.lastNode = 0, 0, 0
	for _, it := range s.read(0, 0).items {
		s.total += it.count
	}
}

func (s *KeyedSet) keyOf(node uint64) []byte {
	s.key = binary.AppendUvarint(s.key[:s.nameBytes], node)
	return s.key
}

// read ends the path with a node, at a depth.
func (s *KeyedSet) read(depth int, number uint64) *setNode {
	if depth == len(s.path) {
		s.path = append(s.path, new(setNode))
	}
	n := s.path[depth]
	n.buffer, n.stored = s.table.Get(n.buffer[:0], s.keyOf(number))
	s.nodes, n.number, n.inner, n.changed = depth+1, number, n.stored && n.buffer[0] == 1, false
	n.items, n.added, n.valueBytes = n.items[:0], n.added[:0], 0
	if !n.stored {
		return n
	}
	rest := n.buffer[1:]
	if number == 0 {
		var last int64
		s.distinct, rest = CutCount(rest)
		last, rest = CutCount(rest)
		s.lastNode = uint64(last)
	}
	for len(rest) > 0 {
		var it setItem
		var child int64
		it.value, rest = CutSized(rest)
		it.count, rest = CutCount(rest)
		if n.inner {
			child, rest = CutCount(rest)
		}
		it.child = uint64(child)
		n.items, n.valueBytes = append(n.items, it), n.valueBytes+len(it.value)
	}
	return n
}

// child puts a child of the node at a depth on the path, unless it is there.
func (s *KeyedSet) child(depth, i int) *setNode {
	number := s.path[depth].items[i].child
	if depth+1 < s.nodes && s.path[depth+1].number == number {
		return s.path[depth+1]
	}
	s.writeFrom(depth + 1)
	return s.read(depth+1, number)
}

func (s *KeyedSet) write(number uint64, inner bool, items []setItem, existed bool) {
	out := s.encoded[:0]
	out = append(out, 0)
	if inner {
		out[0] = 1
	}
	if number == 0 {
		out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(s.distinct)), s.lastNode)
	}
	for _, it := range items {
		out = binary.AppendUvarint(AppendSized(out, it.value), uint64(it.count))
		if inner {
			out = binary.AppendUvarint(out, it.child)
		}
	}
	s.encoded = out
	s.table.Put(s.keyOf(number), out, existed)
}

// writeFrom stores the changes to the path's nodes from a depth on.
func (s *KeyedSet) writeFrom(depth int) {
	for _, n := range s.path[min(depth, s.nodes):s.nodes] {
		switch {
		case !n.changed:
		case len(n.items) > 0:
			s.write(n.number, n.inner, n.items, n.stored)
		case n.stored:
			s.table.Delete(s.keyOf(n.number))
		}
		n.stored, n.changed = len(n.items) > 0, false
	}
}

// Flush stores what Change has left to do. It must come before the next Open.
func (s *KeyedSet) Flush() { s.writeFrom(0) }

// writeNew stores some items as a new node, and returns the item of its parent.
func (s *KeyedSet) writeNew(inner bool, items []setItem) setItem {
	s.lastNode++
	s.write(s.lastNode, inner, items, false)
	parent := setItem{value: items[0].value, child: s.lastNode}
	for _, it := range items {
		parent.count += it.count
	}
	return parent
}

// find returns the item that has a value or whose child would, or else where a leaf would have it.
func (n *setNode) find(value []byte) (i int, found bool) {
	first := 0
	if n.inner {
		first = 1
	}
	// Values mostly come in order.
	if last := len(n.items) - 1; last >= first && bytes.Compare(n.items[last].value, value) < 0 {
		return last + 1 - first, n.inner
	}
	i, found = slices.BinarySearchFunc(n.items[first:], value, func(it setItem, v []byte) int { return bytes.Compare(it.value, v) })
	if n.inner && found {
		i++
	}
	return i, found || n.inner
}

func (n *setNode) insert(i int, it setItem) {
	start := len(n.added)
	n.added = append(n.added, it.value...)
	it.value = n.added[start:len(n.added):len(n.added)]
	n.items, n.valueBytes = slices.Insert(n.items, i, it), n.valueBytes+len(it.value)
}

func (n *setNode) remove(from, to int) {
	for _, it := range n.items[from:to] {
		n.valueBytes -= len(it.value)
	}
	n.items = slices.Delete(n.items, from, to)
}

func (n *setNode) isFull() bool {
	const mostItems, mostBytes, leastItems = 32, 4 << 10, 4
	return len(n.items) > mostItems || len(n.items) >= leastItems && n.valueBytes > mostBytes
}

// Add is Change and Flush.
func (s *KeyedSet) Add(value []byte, change int64) (count, rank int64) {
	count, rank = s.Change(value, change)
	s.Flush()
	return count, rank
}

// Change changes a value's count, and returns the new one and how many values are below it. Values that lie close together cost one write.
func (s *KeyedSet) Change(value []byte, change int64) (count, rank int64) {
	root := s.path[0]
	s.total += change
	count, rank = s.change(0, value, change, s.total)
	half := len(root.items) / 2
	switch {
	case len(root.items) == 0:
		root.inner, s.lastNode = false, 0
	case root.isFull():
		s.writeFrom(1)
		lower, upper := s.writeNew(root.inner, root.items[:half]), s.writeNew(root.inner, root.items[half:])
		root.items, root.inner, s.nodes = append(root.items[:0], lower, upper), true, 1
		root.valueBytes = len(lower.value) + len(upper.value)
	}
	return count, rank
}

// change takes how many values the node at a depth has after it.
func (s *KeyedSet) change(depth int, value []byte, change, total int64) (count, rank int64) {
	n := s.path[depth]
	i, found := n.find(value)
	if !found {
		n.insert(i, setItem{value: value})
		s.distinct++
	}
	n.items[i].count += change
	count, n.changed = n.items[i].count, true
	switch {
	case count < 0:
		AbortOn(ErrNeverAdded)
	case n.inner:
		s.child(depth, i)
		count, rank = s.change(depth+1, value, change, count)
		s.fitChild(depth, i)
	case count == 0:
		s.distinct--
	}
	rank += total
	for _, it := range n.items[i:] {
		rank -= it.count
	}
	if n.items[i].count == 0 {
		n.remove(i, i+1)
	}
	return count, rank
}

// fitChild splits the child that is on the path if it is full, and drops it if it is empty.
func (s *KeyedSet) fitChild(depth, i int) {
	parent, child := s.path[depth], s.path[depth+1]
	half := len(child.items) / 2
	switch {
	case len(child.items) == 0:
		s.writeFrom(depth + 1)
		s.nodes = depth + 1
	case child.isFull():
		s.writeFrom(depth + 2)
		upper := s.writeNew(child.inner, child.items[half:])
		parent.items[i].count -= upper.count
		parent.insert(i+1, upper)
		child.remove(half, len(child.items))
		s.nodes = depth + 2
	}
}

// Total returns the number of values, repeats included.
func (s *KeyedSet) Total() int64 { return s.total }

// Distinct returns the number of different values.
func (s *KeyedSet) Distinct() int64 { return s.distinct }

// At returns the value that has rank values before it, repeats included. The rank must be below Total.
func (s *KeyedSet) At(rank int64) []byte {
	for depth, n := 0, s.path[0]; ; depth++ {
		i := 0
		for ; rank >= n.items[i].count; i++ {
			rank -= n.items[i].count
		}
		if !n.inner {
			return n.items[i].value
		}
		n = s.child(depth, i)
	}
}

// All ranges over the distinct values in order, with their counts.
func (s *KeyedSet) All() iter.Seq2[[]byte, int64] { return s.From(nil) }

// From is All for the values that are not below one.
func (s *KeyedSet) From(least []byte) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) { s.EachFrom(least, yield) }
}

// EachFrom calls visit with what From ranges over, until that returns false.
func (s *KeyedSet) EachFrom(least []byte, visit func(value []byte, count int64) bool) {
	s.ascend(0, least, visit)
}

func (s *KeyedSet) ascend(depth int, least []byte, yield func([]byte, int64) bool) bool {
	n, i := s.path[depth], 0
	if len(least) > 0 {
		i, _ = n.find(least)
	}
	for ; i < len(n.items); i, least = i+1, nil {
		if n.inner {
			s.child(depth, i)
		}
		if n.inner && !s.ascend(depth+1, least, yield) || !n.inner && !yield(n.items[i].value, n.items[i].count) {
			return false
		}
	}
	return true
}

// Below ranges from the greatest down over the values that are below one, or over all if that is nil.
func (s *KeyedSet) Below(limit []byte) iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) { s.descend(0, limit, yield) }
}

func (s *KeyedSet) descend(depth int, limit []byte, yield func([]byte, int64) bool) bool {
	n := s.path[depth]
	i := len(n.items) - 1
	if limit != nil {
		i, _ = n.find(limit)
		if !n.inner {
			i--
		}
	}
	for ; i >= 0; i, limit = i-1, nil {
		if n.inner {
			s.child(depth, i)
		}
		if n.inner && !s.descend(depth+1, limit, yield) || !n.inner && !yield(n.items[i].value, n.items[i].count) {
			return false
		}
	}
	return true
}

// Clear removes all values.
func (s *KeyedSet) Clear() {
	s.clear(0)
	s.path[0].inner, s.total, s.distinct, s.lastNode = false, 0, 0, 0
}

func (s *KeyedSet) clear(depth int) {
	n := s.path[depth]
	for i := 0; n.inner && i < len(n.items); i++ {
		s.child(depth, i)
		s.clear(depth + 1)
	}
	n.items, n.valueBytes, n.changed, s.nodes = n.items[:0], 0, true, depth+1
	s.writeFrom(depth)
}
