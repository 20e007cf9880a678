package state

import (
	"hash/maphash"
	"math/bits"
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
	slots []uint64
	shift uint
	// The seed is random, so no input can be made to collide. It affects no result.
	seed maphash.Seed
}

// NoRef is what FindAll gives for a key that the table lacks.
const NoRef = ^Ref(0)

// Add returns key's entry, and whether that is new.
func (t *Table) Add(key []byte) (ref Ref, added bool) {
	t.reserve(1)
	before := t.Len()
	ref = t.addHashed(key, t.hash(key))
	return ref, t.Len() > before
}

// Find returns key's entry, or NoRef. Goroutines may share it.
func (t *Table) Find(key []byte) Ref {
	if t.slots == nil {
		return NoRef
	}
	_, ref := t.probe(key, t.hash(key))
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
	var room [FetchAhead]uint32
	for first := 0; first < keys.Len(); first += len(room) {
		for i, hash := range t.hashAhead(&room, keys, first) {
			refs = append(refs, t.addHashed(keys.At(first+i), hash))
		}
	}
	return refs
}

// FindAll appends what Find gives for each key.
func (t *Table) FindAll(refs []Ref, keys *Strings) []Ref {
	t.reserve(1)
	var room [FetchAhead]uint32
	for first := 0; first < keys.Len(); first += len(room) {
		for i, hash := range t.hashAhead(&room, keys, first) {
			_, ref := t.probe(keys.At(first+i), hash)
			refs = append(refs, ref)
		}
	}
	return refs
}

// hashAhead returns the hashes of some keys from the first on. In a large table nearly all the time goes on
// waiting for memory, so it fetches their slots and entries, with reads that wait together.
func (t *Table) hashAhead(room *[FetchAhead]uint32, keys *Strings, first int) []uint32 {
	const cachedBytes = 128 << 10
	hashes := room[:min(len(room), keys.Len()-first)]
	for i := range hashes {
		hashes[i] = t.hash(keys.At(first + i))
	}
	if t.bytes < cachedBytes {
		return hashes
	}
	var slots [FetchAhead]uint64
	for i, hash := range hashes {
		slots[i] = t.slots[hash>>t.shift]
	}
	for i, hash := range hashes {
		for at := int(hash >> t.shift); slots[i] != 0 && uint32(slots[i]>>32) != hash; {
			at = (at + 1) & (len(t.slots) - 1)
			slots[i] = t.slots[at]
		}
	}
	var sum byte
	usualBytes := t.usualBytes()
	for _, slot := range slots[:len(hashes)] {
		// An empty slot leads to the first entry, which spares a branch.
		sum += t.fetch(max(Ref(slot), 1)-1, usualBytes)
	}
	t.fetched += sum
	return hashes
}

func (t *Table) hash(key []byte) uint32 { return uint32(maphash.Bytes(t.seed, key) >> 32) }

func (t *Table) addHashed(key []byte, hash uint32) Ref {
	at, ref := t.probe(key, hash)
	if ref == NoRef {
		ref = t.addZeros(key)
		t.slots[at] = uint64(hash)<<32 | uint64(ref+1)
	}
	return ref
}

func (t *Table) addZeros(key []byte) Ref {
	ref, value := t.add(key, t.ValueBytes)
	clear(value)
	return ref
}

// probe returns key's slot and entry, or else the slot that it would take.
func (t *Table) probe(key []byte, hash uint32) (at int, ref Ref) {
	for at = int(hash >> t.shift); t.slots[at] != 0; at = (at + 1) & (len(t.slots) - 1) {
		if slot := t.slots[at]; uint32(slot>>32) == hash && string(t.Key(Ref(slot)-1)) == string(key) {
			return at, Ref(slot) - 1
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
		t.seed = maphash.MakeSeed()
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
