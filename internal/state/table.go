package state

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/riffle/riffle/internal/simd"
)

const minTableSlots = 64

// Table is entries with distinct keys, and values of one size, which start as zeros. The zero Table is empty.
type Table struct {
	Entries
	ValueBytes int
	// Bypass makes AddAll add an entry for every key, new or not. It may change only while the table is empty.
	Bypass bool

	// A slot holds 32 bits of its key's hash above its entry's Ref plus one. A hash's highest bits
	// pick its first slot, so that the table grows in one sweep.
	slots  []uint64
	shift  uint
	hasher hasher
}

// NoRef is what FindAll gives for a key that the table lacks.
const NoRef = ^Ref(0)

// Add returns key's entry, and whether that is new.
func (t *Table) Add(key []byte) (ref Ref, added bool) {
	t.reserve(1)
	before := t.Len()
	ref = t.visit(key, t.hasher.hash(key), true)
	return ref, t.Len() > before
}

// Find returns key's entry, or NoRef. Goroutines may share it.
func (t *Table) Find(key []byte) Ref {
	if t.slots == nil {
		return NoRef
	}
	return t.visit(key, t.hasher.hash(key), false)
}

// AddAll adds keys in their order, and appends their entries.
func (t *Table) AddAll(refs []Ref, keys *Strings) []Ref {
	if t.Bypass {
		for i := range keys.Len() {
			refs = append(refs, t.addZeros(keys.At(i)))
		}
		return refs
	}
	t.reserve(keys.Len())
	return t.probeAll(refs, keys, true)
}

// FindAll appends what Find gives for each key. Goroutines may share it.
func (t *Table) FindAll(refs []Ref, keys *Strings) []Ref {
	if t.slots == nil {
		return append(refs, slices.Repeat([]Ref{NoRef}, keys.Len())...)
	}
	return t.probeAll(refs, keys, false)
}

// probeAll adds the keys that it lacks, if asked to. In a large table nearly all the time would go on waiting
// for memory, so it sends for each key's slot as it hashes them all, and for its entry a few keys ahead.
func (t *Table) probeAll(refs []Ref, keys *Strings, adds bool) []Ref {
	start := 0
	if t.Cached() {
		for _, end := range keys.ends {
			key := keys.data[start:end]
			refs, start = append(refs, t.visit(key, t.hasher.hash(key), adds)), end
		}
		return refs
	}
	hashes, usualBytes := slices.Grow(keys.hashes[:0], keys.Len())[:keys.Len()], t.usualBytes()
	for i, end := range keys.ends {
		hashes[i], start = t.hasher.hash(keys.data[start:end]), end
		simd.Prefetch((*byte)(unsafe.Pointer(&t.slots[hashes[i]>>(t.shift&31)])), 1)
	}
	keys.hashes, start = hashes, 0
	for _, hash := range hashes[:min(prefetchAhead, len(hashes))] {
		t.prefetchLikely(hash, usualBytes)
	}
	for i, end := range keys.ends {
		if i+prefetchAhead < len(hashes) {
			t.prefetchLikely(hashes[i+prefetchAhead], usualBytes)
		}
		refs, start = append(refs, t.visit(keys.data[start:end], hashes[i], adds)), end
	}
	return refs
}

// prefetchLikely sends for the entry that a hash leads to, if there is one.
func (t *Table) prefetchLikely(hash uint32, bytes int) {
	for at := int(hash >> (t.shift & 31)); t.slots[at] != 0; at = (at + 1) & (len(t.slots) - 1) {
		if slot := t.slots[at]; uint32(slot>>32) == hash {
			t.prefetch(Ref(slot)-1, bytes)
			return
		}
	}
}

func (t *Table) addZeros(key []byte) Ref {
	ref, value := t.add(key, t.ValueBytes)
	clear(value)
	return ref
}

// visit returns key's entry. If there is none it adds one, or else returns NoRef.
func (t *Table) visit(key []byte, hash uint32, adds bool) Ref {
	slots := t.slots
	at := int(hash >> (t.shift & 31))
	for ; slots[at] != 0; at = (at + 1) & (len(slots) - 1) {
		if uint32(slots[at]>>32) != hash {
			continue
		}
		ref := Ref(slots[at]) - 1
		own, n := t.Key(ref), len(key)
		switch {
		case n != len(own):
		case n > 2*shortKeyBytes || min(cap(key), cap(own)) < shortKeyBytes:
			if string(own) == string(key) {
				return ref
			}
		case n > shortKeyBytes:
			if differingBits(key, own)|differingBits(key[n-shortKeyBytes:], own[n-shortKeyBytes:]) == 0 {
				return ref
			}
		default:
			a, b := twoWords(key)
			x, y := twoWords(own)
			if first, second := keyMasks(n); (a^x)&first|(b^y)&second == 0 {
				return ref
			}
		}
	}
	if !adds {
		return NoRef
	}
	ref := t.addZeros(key)
	slots[at] = uint64(hash)<<32 | uint64(ref+1)
	return ref
}

// reserve keeps a small table sparse, as each collision there is a branch that is not foreseen.
func (t *Table) reserve(keys int) {
	const smallSlots = 1 << 13
	for 2*(t.Len()+keys) > len(t.slots) || 8*t.Len() > len(t.slots) && len(t.slots) < smallSlots {
		t.grow()
	}
}

func (t *Table) grow() {
	old := t.slots
	if old == nil {
		t.hasher = newHasher()
	}
	t.slots = make([]uint64, max(2*len(old), minTableSlots))
	// A fresh page that is read before it is written faults twice.
	clear(t.slots)
	t.shift = uint(32 - bits.TrailingZeros(uint(len(t.slots))))
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := int(slot >> 32 >> t.shift)
		for t.slots[at] != 0 {
			at = (at + 1) & (len(t.slots) - 1)
		}
		t.slots[at] = slot
	}
}

// Bytes returns about how much memory the entries take.
func (t *Table) Bytes() int {
	if t.Bypass {
		return t.Entries.Bytes()
	}
	return t.Entries.Bytes() + 24*t.Len()
}

// Reset empties the table. It keeps its memory, unless that is far more than the keys needed.
func (t *Table) Reset() {
	if t.Bypass || len(t.slots) > 16*max(t.Len(), minTableSlots) {
		t.slots = nil
	}
	clear(t.slots)
	t.Entries.Reset()
}
