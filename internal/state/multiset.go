package state

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"unsafe"
)

// splitItems is the size at which a node of a Multiset becomes two.
const splitItems = 64

// Multiset counts byte strings, keeps them in order and finds them by rank. The zero Multiset is empty.
//
// It is a B+ tree whose inner nodes have their children's totals. A node goes only once it is empty.
type Multiset struct {
	root            treeNode
	total, distinct int64
	heldBytes       int
}

// treeNode is a leaf, or has a child for each item. Such an item has the child's total and, unless
// it is the first, the least value that belongs there.
type treeNode struct {
	items    []treeItem
	children []*treeNode
}

type treeItem struct {
	// word has the value's first bytes, which settle most comparisons.
	word  uint64
	value []byte
	count int64
}

const (
	treeItemBytes = int(unsafe.Sizeof(treeItem{}))
	treeNodeBytes = int(unsafe.Sizeof(treeNode{}))
)

func newTreeItem(value []byte, count int64) treeItem {
	return treeItem{FirstWord(value), value, count}
}

func (a *treeItem) compare(b *treeItem) int {
	if a.word != b.word {
		return cmp.Compare(a.word, b.word)
	}
	return bytes.Compare(a.value, b.value)
}

// above returns the index of the first item that is above it. In an inner node that is never the first.
func (n *treeNode) above(it *treeItem) int {
	low, high := min(len(n.children), 1), len(n.items)
	for low < high {
		if middle := (low + high) / 2; n.items[middle].compare(it) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Add changes a value's count, which must not fall below 0, and returns the new one. It copies a value that it keeps.
func (m *Multiset) Add(value []byte, change int64) (count int64) {
	it := newTreeItem(value, change)
	count = m.add(&m.root, &it)
	m.total += change
	if len(m.root.items) == splitItems {
		child := m.root
		m.root = treeNode{children: []*treeNode{&child}}
		m.heldBytes += treeNodeBytes
		m.insert(&m.root, 0, treeItem{count: m.total})
		m.split(&m.root, 0)
	}
	for len(m.root.children) == 1 {
		child := m.root.children[0]
		m.remove(&m.root, 0)
		m.release(&m.root)
		m.root = *child
	}
	return count
}

func (m *Multiset) add(n *treeNode, it *treeItem) (count int64) {
	i := n.above(it) - 1
	if n.children == nil {
		return m.addToLeaf(n, i, it)
	}
	child := n.children[i]
	count = m.add(child, it)
	n.items[i].count += it.count
	switch len(child.items) {
	case 0:
		m.release(child)
		m.remove(n, i)
		n.children = slices.Delete(n.children, i, i+1)
	case splitItems:
		m.split(n, i)
	}
	return count
}

// addToLeaf takes the index of the last item that is not above it.
func (m *Multiset) addToLeaf(leaf *treeNode, i int, it *treeItem) (count int64) {
	if i < 0 || leaf.items[i].compare(it) != 0 {
		i++
		m.insert(leaf, i, treeItem{word: it.word, value: bytes.Clone(it.value)})
		m.distinct++
	}
	count = leaf.items[i].count + it.count
	leaf.items[i].count = count
	switch {
	case count < 0:
		panic("a value has left a multiset more often than it entered")
	case count == 0:
		m.remove(leaf, i)
		m.distinct--
	}
	return count
}

// split moves the upper half of a child to a new one.
func (m *Multiset) split(parent *treeNode, i int) {
	const half = splitItems / 2
	lower := parent.children[i]
	upper := &treeNode{items: append(make([]treeItem, 0, splitItems), lower.items[half:]...)}
	lower.items = slices.Delete(lower.items, half, splitItems)
	if lower.children != nil {
		upper.children = slices.Clone(lower.children[half:])
		lower.children = slices.Delete(lower.children, half, splitItems)
	}
	m.heldBytes += treeNodeBytes + cap(upper.items)*treeItemBytes
	least := upper.items[0]
	for _, it := range upper.items[1:] {
		least.count += it.count
	}
	parent.items[i].count -= least.count
	m.insert(parent, i+1, least)
	parent.children = slices.Insert(parent.children, i+1, upper)
}

func (m *Multiset) insert(n *treeNode, i int, it treeItem) {
	before := cap(n.items)
	n.items = slices.Insert(n.items, i, it)
	m.heldBytes += (cap(n.items)-before)*treeItemBytes + cap(it.value)
}

func (m *Multiset) remove(n *treeNode, i int) {
	m.heldBytes -= cap(n.items[i].value)
	n.items = slices.Delete(n.items, i, i+1)
}

// release stops counting the memory of an empty node.
func (m *Multiset) release(n *treeNode) { m.heldBytes -= treeNodeBytes + cap(n.items)*treeItemBytes }

// Count returns how often the set has a value.
func (m *Multiset) Count(value []byte) int64 {
	it, n := newTreeItem(value, 0), &m.root
	for n.children != nil {
		n = n.children[n.above(&it)-1]
	}
	if i := n.above(&it) - 1; i >= 0 && n.items[i].compare(&it) == 0 {
		return n.items[i].count
	}
	return 0
}

// At returns the value that has rank values before it, repeats included. The rank must be below Total.
func (m *Multiset) At(rank int64) []byte {
	for n := &m.root; ; {
		i := 0
		for ; rank >= n.items[i].count; i++ {
			rank -= n.items[i].count
		}
		if n.children == nil {
			return n.items[i].value
		}
		n = n.children[i]
	}
}

// All ranges over the distinct values in order, with their counts.
func (m *Multiset) All() iter.Seq2[[]byte, int64] {
	return func(yield func([]byte, int64) bool) { m.root.each(yield) }
}

func (n *treeNode) each(yield func([]byte, int64) bool) bool {
	if n.children != nil {
		return !slices.ContainsFunc(n.children, func(child *treeNode) bool { return !child.each(yield) })
	}
	return !slices.ContainsFunc(n.items, func(it treeItem) bool { return !yield(it.value, it.count) })
}

// Total returns the number of values, repeats included.
func (m *Multiset) Total() int64 { return m.total }

// Distinct returns the number of different values.
func (m *Multiset) Distinct() int64 { return m.distinct }

// Bytes returns about how much memory the set points to.
func (m *Multiset) Bytes() int { return m.heldBytes }
