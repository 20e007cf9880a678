package state

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
)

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
	// path has the nodes that were last read, from the root down.
	path    []*setNode
	stored  bool
	encoded []byte
}

// setNode has values with their counts or, if it is inner, children with their totals and the least values that belong there.
type setNode struct {
	number uint64
	inner  bool
	items  []setItem
	buffer []byte
}

type setItem struct {
	value []byte
	count int64
	child uint64
}

// Open makes s the set of a name, with which no other key of the table may start.
func (s *KeyedSet) Open(table *Keyed, name []byte) {
	s.table, s.key, s.nameBytes = table, append(s.key[:0], name...), len(name)
	s.readRoot()
}

func (s *KeyedSet) keyOf(node uint64) []byte {
	s.key = binary.AppendUvarint(s.key[:s.nameBytes], node)
	return s.key
}

func (s *KeyedSet) readRoot() {
	s.total, s.distinct, s.lastNode = 0, 0, 0
	for _, it := range s.read(0, 0).items {
		s.total += it.count
	}
}

// read puts a node on the path, at a depth.
func (s *KeyedSet) read(depth int, number uint64) *setNode {
	if depth == len(s.path) {
		s.path = append(s.path, new(setNode))
	}
	n := s.path[depth]
	var found bool
	n.buffer, found = s.table.Get(n.buffer[:0], s.keyOf(number))
	n.number, n.inner, n.items = number, found && n.buffer[0] == 1, n.items[:0]
	if number == 0 {
		s.stored = found
	}
	if !found {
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
		n.items = append(n.items, it)
	}
	return n
}

func (s *KeyedSet) write(number uint64, inner bool, items []setItem, existed bool) {
	s.encoded = append(s.encoded[:0], 0)
	out := s.encoded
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
	i, found = slices.BinarySearchFunc(n.items[first:], value, func(it setItem, v []byte) int { return bytes.Compare(it.value, v) })
	if n.inner && found {
		i++
	}
	return i, found || n.inner
}

func (n *setNode) isFull() bool {
	const mostItems, mostBytes, leastItems = 32, 2 << 10, 4
	return len(n.items) > mostItems || len(n.items) >= leastItems && len(n.buffer) > mostBytes
}

// Add changes a value's count, which must not fall below 0, and returns the new one and how many values are below it.
func (s *KeyedSet) Add(value []byte, change int64) (count, rank int64) {
	root := s.path[0]
	count, rank = s.add(0, value, change)
	half := len(root.items) / 2
	switch {
	case len(root.items) == 0:
		s.table.Delete(s.keyOf(0))
	case root.isFull():
		s.write(0, true, []setItem{s.writeNew(root.inner, root.items[:half]), s.writeNew(root.inner, root.items[half:])}, true)
	default:
		s.write(0, root.inner, root.items, s.stored)
	}
	s.readRoot()
	return count, rank
}

// add leaves it to the caller to write the node at depth.
func (s *KeyedSet) add(depth int, value []byte, change int64) (count, rank int64) {
	n := s.path[depth]
	i, found := n.find(value)
	if !found {
		n.items = slices.Insert(n.items, i, setItem{value: value})
		s.distinct++
	}
	n.items[i].count += change
	count = n.items[i].count
	switch {
	case count < 0:
		panic("a value has left a multiset more often than it entered")
	case n.inner:
		child := s.read(depth+1, n.items[i].child)
		count, rank = s.add(depth+1, value, change)
		s.writeChild(n, i, child)
	case count == 0:
		s.distinct--
	}
	for _, it := range n.items[:i] {
		rank += it.count
	}
	if n.items[i].count == 0 {
		n.items = slices.Delete(n.items, i, i+1)
	}
	return count, rank
}

func (s *KeyedSet) writeChild(parent *setNode, i int, child *setNode) {
	if len(child.items) == 0 {
		s.table.Delete(s.keyOf(child.number))
		return
	}
	if child.isFull() {
		half := len(child.items) / 2
		upper := s.writeNew(child.inner, child.items[half:])
		parent.items[i].count -= upper.count
		parent.items, child.items = slices.Insert(parent.items, i+1, upper), child.items[:half]
	}
	s.write(child.number, child.inner, child.items, true)
}

// Total returns the number of values, repeats included.
func (s *KeyedSet) Total() int64 { return s.total }

// Distinct returns the number of different values.
func (s *KeyedSet) Distinct() int64 { return s.distinct }

// At returns the value that has rank values before it, repeats included. The rank must be below Total.
func (s *KeyedSet) At(rank int64) []byte {
	for depth, n := 1, s.path[0]; ; depth++ {
		i := 0
		for ; rank >= n.items[i].count; i++ {
			rank -= n.items[i].count
		}
		if !n.inner {
			return n.items[i].value
		}
		n = s.read(depth, n.items[i].child)
	}
}

// All ranges over the distinct values in order, with their counts.
func (s *KeyedSet) All() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) {
		s.walk(0, func(n *setNode) bool {
			return n.inner || !slices.ContainsFunc(n.items, func(it setItem) bool { return !yield(it.value, it.count) })
		})
	}
}

// walk visits the node at a depth after those below it, until visit returns false.
func (s *KeyedSet) walk(depth int, visit func(*setNode) bool) bool {
	n := s.path[depth]
	for i := 0; n.inner && i < len(n.items); i++ {
		s.read(depth+1, n.items[i].child)
		if !s.walk(depth+1, visit) {
			return false
		}
	}
	return visit(n)
}

// Clear removes all values.
func (s *KeyedSet) Clear() {
	if s.stored {
		s.walk(0, func(n *setNode) bool {
			s.table.Delete(s.keyOf(n.number))
			return true
		})
		s.readRoot()
	}
}
