package state

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// maxInsertionItems is the size up to which an insertion sort beats another radix pass.
const maxInsertionItems = 24

// item caches eight bytes of its string, so that most passes never touch the string itself.
type item struct {
	word  uint64
	index uint32
}

// Sorted returns the strings' indexes in the strings' order. Equal strings keep theirs.
func (s *Strings) Sorted() []uint32 {
	order := make([]uint32, s.Len())
	inOrder := true
	for i := range order {
		order[i] = uint32(i)
		inOrder = inOrder && (i == 0 || bytes.Compare(s.At(i-1), s.At(i)) <= 0)
	}
	if inOrder {
		return order
	}
	items := make([]item, 2*len(order))
	items, spare := items[:len(order)], items[len(order):]
	for i := range items {
		items[i].index = uint32(i)
	}
	s.load(items, 0)
	s.radixSort(items, spare, 0)
	for i := range items {
		order[i] = items[i].index
	}
	return order
}

// load caches each string's bytes from depth on, padded with zeros, and reports whether any has some.
func (s *Strings) load(items []item, depth int) (more bool) {
	for i := range items {
		b := s.At(int(items[i].index))
		more = more || len(b) > depth
		if len(b) >= depth+8 {
			items[i].word = binary.BigEndian.Uint64(b[depth:])
			continue
		}
		var padded [8]byte
		copy(padded[:], b[min(depth, len(b)):])
		items[i].word = binary.BigEndian.Uint64(padded[:])
	}
	return more
}

// radixSort sorts items whose strings agree before depth.
func (s *Strings) radixSort(items, spare []item, depth int) {
	for len(items) > maxInsertionItems {
		var differing uint64
		for _, it := range items {
			differing |= it.word ^ items[0].word
		}
		if differing != 0 {
			s.distribute(items, spare, depth, max(bits.Len64(differing)-8, 0))
			return
		}
		if depth += 8; !s.load(items, depth) {
			slices.SortStableFunc(items, func(a, b item) int { return len(s.At(int(a.index))) - len(s.At(int(b.index))) })
			return
		}
	}
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for ; j > 0 && s.less(it, items[j-1]); j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
}

// distribute deals the items into buckets by the eight bits above shift, and sorts each bucket.
func (s *Strings) distribute(items, spare []item, depth, shift int) {
	var ends [256]int32
	for _, it := range items {
		ends[byte(it.word>>shift)]++
	}
	var total int32
	for b, count := range ends {
		ends[b], total = total, total+count
	}
	for _, it := range items {
		b := byte(it.word >> shift)
		spare[ends[b]] = it
		ends[b]++
	}
	copy(items, spare)
	var start int32
	for _, end := range ends {
		if end-start > 1 {
			s.radixSort(items[start:end], spare[start:end], depth)
		}
		start = end
	}
}

func (s *Strings) less(a, b item) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	return bytes.Compare(s.At(int(a.index)), s.At(int(b.index))) < 0
}
