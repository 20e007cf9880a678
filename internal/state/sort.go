package state

import (
	"bytes"
	"encoding/binary"
	"math"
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
		rest := len(b) - depth
		if rest <= 0 {
			items[i].word = 0
			continue
		}
		// Bytes past the string's end are read too, and masked, so that no branch waits for memory.
		more, b = true, b[depth:]
		if cap(b) < 8 {
			b = append(make([]byte, 0, 8), b...)
		}
		items[i].word = binary.BigEndian.Uint64(b[:8]) &^ (math.MaxUint64 >> (8 * uint(rest)))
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
			shift := distribute(items, spare, bits.Len64(differing))
			for len(items) > 0 {
				n := 1
				for n < len(items) && items[n].word>>shift == items[0].word>>shift {
					n++
				}
				if n > 1 {
					s.radixSort(items[:n], spare[:n], depth)
				}
				items = items[n:]
			}
			return
		}
		depth += 8
		if !s.load(items, depth) {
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

// distribute orders items by the first few of their words' lowest bits, above which they agree,
// and returns how many bits are left. Many items take twelve, which tell two digits apart.
func distribute(items, spare []item, lowest int) (shift uint) {
	const manyItems, few, many = 512, 8, 12
	if len(items) < manyItems {
		var starts [1 << few]int32
		shift = uint(max(lowest-few, 0))
		deal(items, spare, starts[:], shift)
		return shift
	}
	var starts [1 << many]int32
	shift = uint(max(lowest-many, 0))
	deal(items, spare, starts[:], shift)
	return shift
}

func deal(items, spare []item, starts []int32, shift uint) {
	mask := uint64(len(starts) - 1)
	for _, it := range items {
		starts[it.word>>(shift&63)&mask]++
	}
	var total int32
	for b, count := range starts {
		starts[b], total = total, total+count
	}
	for _, it := range items {
		start := &starts[it.word>>(shift&63)&mask]
		spare[*start] = it
		*start++
	}
	copy(items, spare)
}

func (s *Strings) less(a, b item) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	return bytes.Compare(s.At(int(a.index)), s.At(int(b.index))) < 0
}
