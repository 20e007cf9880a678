package state

import (
	"math/bits"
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
	hashes []uint32
}

// NoRef is what FindAll gives for a key that the table lacks.
const NoRef = ^Ref(0)

// Add returns key's entry, and whether that is new.
func (t *Table) Add(key []byte) (ref Ref, added bool) {
	t.reserve(1)
	hash := t.hasher.hash(key)
	at, ref := t.probe(key, hash)
	if ref != NoRef {
		return ref, false
	}
	return t.addAt(at, key, hash), true
}

// Find returns key's entry, or NoRef. Goroutines may share it.
func (t *Table) Find(key []byte) Ref {
	if t.slots == nil {
		return NoRef
	}
	_, ref := t.probe(key, t.hasher.hash(key))
	return ref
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

// FindAll appends what Find gives for each key.
func (t *Table) FindAll(refs []Ref, keys *Strings) []Ref {
	t.reserve(1)
	return t.probeAll(refs, keys, false)
}

// probeAll adds the keys that it lacks, if asked to. In a large table nearly all the time would go on waiting
// for memory, so it sends for each key's slot as it hashes them all, and for its entry a few keys ahead.
func (t *Table) probeAll(refs []Ref, keys *Strings, adds bool) []Ref {
	const cachedBytes = 128 << 10
	large, usualBytes := t.bytes >= cachedBytes, 0
	if large {
		usualBytes = t.usualBytes()
	}
	hashes, start := t.hashes[:0], 0
	for _, end := range keys.ends {
		hash := t.hasher.hash(keys.data[start:end])
		if large {
			simd.Prefetch((*byte)(unsafe.Pointer(&t.slots[hash>>(t.shift&31)])), 1)
		}
		hashes, start = append(hashes, hash), end
	}
	t.hashes, start = hashes, 0
	for i := 0; large && i < min(prefetchAhead, len(hashes)); i++ {
		t.prefetchLikely(hashes[i], usualBytes)
	}
	for i, end := range keys.ends {
		if large && i+prefetchAhead < len(hashes) {
			t.prefetchLikely(hashes[i+prefetchAhead], usualBytes)
		}
		at, ref := t.probe(keys.data[start:end], hashes[i])
		if ref == NoRef && adds {
			ref = t.addAt(at, keys.data[start:end], hashes[i])
		}
		refs, start = append(refs, ref), end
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

func (t *Table) addAt(slot int, key []byte, hash uint32) Ref {
	ref := t.addZeros(key)
	t.slots[slot] = uint64(hash)<<32 | uint64(ref+1)
	return ref
}

func (t *Table) addZeros(key []byte) Ref {
	ref, value := t.add(key, t.ValueBytes)
	clear(value)
	return ref
}

// probe returns key's slot and entry, or else the slot that it would take.
func (t *Table) probe(key []byte, hash uint32) (at int, ref Ref) {
	slots, n := t.slots, len(key)
	for at = int(hash >> (t.shift & 31)); slots[at] != 0; at = (at + 1) & (len(slots) - 1) {
		if uint32(slots[at]>>32) != hash {
			continue
		}
		ref = Ref(slots[at]) - 1
		own := t.Key(ref)
		if n > shortKeyBytes || min(cap(key), cap(own)) < shortKeyBytes {
			if string(own) == string(key) {
				return at, ref
			}
			continue
		}
		a, b := twoWords(key)
		x, y := twoWords(own)
		if first, second := keyMasks(n); (a^x)&first|(b^y)&second|uint64(n^len(own)) == 0 {
			return at, ref
		}
	}
	return at, NoRef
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
