package state

import (
	"bytes"
	"math/bits"
	"slices"
)

// SortingBytes is what it takes to sort one more entry.
const SortingBytes = 32

// Sorter puts entries in the order of their keys, and keeps its memory for the next. The zero Sorter is ready.
//
// It sorts by a few bytes of each key, with no look at the entries. Those that tie in them are
// sorted further only as they are visited, when they must be fetched anyway.
type Sorter struct {
	items   []item
	entries *Entries
	visit   func(Ref)
}

// item caches some bytes of its key, padded with zeros.
type item struct {
	word uint64
	more uint32
	ref  Ref
}

const cachedKeyBytes = 12

// prefetchAhead is about how many entries are visited in the time that one takes to come from memory.
const prefetchAhead = 12

func (a *item) cache(rest []byte) {
	if cap(rest) < shortKeyBytes {
		a.word, a.more = FirstWord(rest), uint32(FirstWord(rest[min(len(rest), 8):])>>32)
		return
	}
	first, second := twoWords(rest)
	firstMask, secondMask := keyMasks(len(rest))
	a.word, a.more = bits.ReverseBytes64(first&firstMask), bits.ReverseBytes32(uint32(second&secondMask))
}

func (a item) before(b item) bool {
	_, borrow := bits.Sub64(uint64(a.more), uint64(b.more), 0)
	_, borrow = bits.Sub64(a.word, b.word, borrow)
	return borrow != 0
}

// Each calls visit with every entry, in order. Those with equal keys keep theirs. It must change no key.
func (s *Sorter) Each(e *Entries, visit func(Ref)) {
	n := e.Len()
	if s.items = emptied(s.items); cap(s.items) < 2*n {
		s.items = make([]item, 0, 2*n+n/4)
	}
	s.items, s.entries, s.visit = s.items[:2*n], e, visit
	for i, ref := range e.refs {
		s.items[i].ref = ref
	}
	if n > 0 {
		s.walk(s.items[:n], s.items[n:], 0, false)
	}
	s.entries, s.visit = nil, nil
}

// walk visits items whose keys agree before depth, or end there.
func (s *Sorter) walk(items, spare []item, depth int, fetched bool) {
	depth, longest := s.load(items, depth)
	if !slices.IsSortedFunc(items, func(a, b item) int {
		if a.before(b) {
			return -1
		}
		return 0
	}) {
		partition(items, spare)
		insertionSort(items)
	}
	depth += cachedKeyBytes
	ready, usualBytes := 0, s.entries.usualBytes()
	if fetched {
		ready = len(items)
	}
	for start := 0; start < len(items); {
		end := start + 1
		for end < len(items) && items[end].word == items[start].word && items[end].more == items[start].more {
			end++
		}
		few := end-start <= FetchAhead
		for ready = max(ready, start); few && ready < min(end+prefetchAhead, len(items)); ready++ {
			s.entries.prefetch(items[ready].ref, usualBytes)
		}
		switch tied := items[start:end]; {
		case len(tied) == 1:
			s.visit(tied[0].ref)
		case longest > depth && len(tied) > 2:
			s.walk(tied, spare[start:end], depth, few)
		default:
			s.visitByWholeKeys(tied)
		}
		start = end
	}
}

// visitByWholeKeys takes two items, or any number that are nearly always equal: at most the zeros at their ends differ.
func (s *Sorter) visitByWholeKeys(items []item) {
	compare := func(a, b item) int { return bytes.Compare(s.entries.Key(a.ref), s.entries.Key(b.ref)) }
	if !slices.IsSortedFunc(items, compare) {
		slices.SortStableFunc(items, compare)
	}
	for _, it := range items {
		s.visit(it.ref)
	}
}

func (s *Sorter) keyFrom(it item, depth int) []byte {
	key := s.entries.Key(it.ref)
	return key[min(depth, len(key)):]
}

// commonPrefix returns what the keys of every so many items have in common from depth on.
func (s *Sorter) commonPrefix(items []item, depth, step int) []byte {
	common := s.keyFrom(items[0], depth)
	for i := step; i < len(items) && len(common) > 0; i += step {
		common = common[:sharedPrefix(common, s.keyFrom(items[i], depth))]
	}
	return common
}

// load caches the first bytes that not all keys have in common. It returns where those start, and the length of the longest key.
// It guesses that place from a sample, to read the entries only once.
func (s *Sorter) load(items []item, depth int) (start, longest int) {
	const sampled = 32
	for step := max(len(items)/sampled, 1); ; step = 1 {
		common, right := s.commonPrefix(items, depth, step), true
		for i := 0; i < len(items) && right; i++ {
			if step > 1 && i+2*prefetchAhead < len(items) {
				s.entries.prefetch(items[i+2*prefetchAhead].ref, depth+2*cachedKeyBytes)
			}
			key := s.keyFrom(items[i], depth)
			if right = step == 1 || bytes.HasPrefix(key, common); right {
				longest = max(longest, depth+len(key))
				items[i].cache(key[len(common):])
			}
		}
		if right {
			return depth + len(common), longest
		}
	}
}

// maxInsertionItems is the size up to which an insertion sort beats another radix pass.
const maxInsertionItems = 20

// partition is a radix sort that leaves a few neighbours at a time out of order.
func partition(items, spare []item) {
	const manyItems, fewBits, manyBits = 512, 8, 12
	if len(items) <= maxInsertionItems {
		return
	}
	var differing item
	for _, it := range items {
		differing.word |= it.word ^ items[0].word
		differing.more |= it.more ^ items[0].more
	}
	switch {
	case differing == item{}:
	case len(items) < manyItems:
		var ends [1 << fewBits]int32
		distribute(items, spare, ends[:], differing)
	default:
		var ends [1 << manyBits]int32
		distribute(items, spare, ends[:], differing)
	}
}

// digit returns some of the 96 bits, from the one at shift up.
func (a item) digit(shift uint, mask uint64) uint64 {
	if shift >= 32 {
		return a.word >> ((shift - 32) & 63) & mask
	}
	return (a.word<<32 | uint64(a.more)) >> (shift & 63) & mask
}

// distribute orders items by the first bits in which they differ, as many as ends can count, and partitions each bucket.
func distribute(items, spare []item, ends []int32, differing item) {
	mask, length := uint64(len(ends)-1), bits.Len32(differing.more)
	if differing.word != 0 {
		length = 32 + bits.Len64(differing.word)
	}
	shift := uint(max(length-bits.Len64(mask), 0))
	count(items, ends, shift)
	// Text has few of the digits that its bits could have, and all lie between those of what the items share and of what any has.
	first := items[0].digit(shift, mask) &^ differing.digit(shift, mask)
	used := ends[first : (first|differing.digit(shift, mask))+1]
	var total int32
	for b, count := range used {
		used[b], total = total, total+count
	}
	deal(items, spare, ends, shift)
	copy(items, spare)
	var start int32
	for _, end := range used {
		if end-start > maxInsertionItems {
			partition(items[start:end], spare[:end-start])
		}
		start = end
	}
}

// count and deal stay functions of their own, so that all that their loops need is in registers.
//
//go:noinline
func count(items []item, counts []int32, shift uint) {
	mask := uint64(len(counts) - 1)
	for _, it := range items {
		counts[it.digit(shift, mask)]++
	}
}

//go:noinline
func deal(items, to []item, starts []int32, shift uint) {
	mask := uint64(len(starts) - 1)
	for _, it := range items {
		start := &starts[it.digit(shift, mask)]
		to[*start] = it
		*start++
	}
}

func insertionSort(items []item) {
	for i := 1; i < len(items); i++ {
		it, j := items[i], i
		for ; j > 0 && it.before(items[j-1]); j-- {
			items[j] = items[j-1]
		}
		items[j] = it
	}
}
