package state

import "hash/maphash"

const minTableSlots = 64

// Table numbers distinct keys from 0, in the order in which they were added.
// The zero Table is empty.
type Table struct {
	Keys Strings
	// A slot holds 32 bits of its key's hash above the key's number plus one.
	slots []uint64
	// The seed is random, so no input can be made to collide. It affects no result.
	seed maphash.Seed
}

// Add returns key's number, and whether the key is new.
func (t *Table) Add(key []byte) (number int, added bool) {
	t.reserve(1)
	before := t.Keys.Len()
	number = t.add(key, t.hash(key))
	return number, number == before
}

// AddAll adds keys in their order, and appends their numbers. In a large table nearly all the time
// goes on waiting for memory, so it first fetches for many keys at once what each will need.
func (t *Table) AddAll(numbers []uint32, keys *Strings) []uint32 {
	const cachedSlots = 1 << 13
	t.reserve(keys.Len())
	var hashes [FetchAhead]uint64
	for first := 0; first < keys.Len(); first += len(hashes) {
		some := hashes[:min(len(hashes), keys.Len()-first)]
		for i := range some {
			some[i] = t.hash(keys.At(first + i))
		}
		if len(t.slots) > cachedSlots {
			t.fetch(some)
		}
		for i, hash := range some {
			numbers = append(numbers, uint32(t.add(keys.At(first+i), hash)))
		}
	}
	return numbers
}

// fetch brings the slots and the keys that hashes lead to into the processor's cache.
func (t *Table) fetch(hashes []uint64) {
	mask := uint64(len(t.slots) - 1)
	var sum uint64
	for _, hash := range hashes {
		sum += t.slots[hash&mask]
	}
	t.Keys.fetched += uint32(sum)
	var buffer [FetchAhead]uint32
	likely := buffer[:0]
	for _, hash := range hashes {
		for at := hash & mask; t.slots[at] != 0; at = (at + 1) & mask {
			if t.slots[at]>>32 == hash {
				likely = append(likely, uint32(t.slots[at])-1)
				break
			}
		}
	}
	t.Keys.Fetch(likely)
}

func (t *Table) hash(key []byte) uint64 { return maphash.Bytes(t.seed, key) >> 32 }

func (t *Table) add(key []byte, hash uint64) int {
	at, number := t.probe(key, hash)
	if number >= 0 {
		return number
	}
	t.Keys.Add(key)
	t.slots[at] = hash<<32 | uint64(t.Keys.Len())
	return t.Keys.Len() - 1
}

func (t *Table) reserve(keys int) {
	for 2*(t.Keys.Len()+keys) > len(t.slots) {
		t.grow()
	}
}

// Find returns key's number, if the table has the key.
func (t *Table) Find(key []byte) (int, bool) {
	if t.slots == nil {
		return 0, false
	}
	_, number := t.probe(key, t.hash(key))
	return number, number >= 0
}

func (t *Table) probe(key []byte, hash uint64) (at uint64, number int) {
	mask := uint64(len(t.slots) - 1)
	for at = hash & mask; t.slots[at] != 0; at = (at + 1) & mask {
		if slot := t.slots[at]; slot>>32 == hash {
			if number := int(uint32(slot)) - 1; string(t.Keys.At(number)) == string(key) {
				return at, number
			}
		}
	}
	return at, -1
}

func (t *Table) grow() {
	old := t.slots
	if old == nil {
		t.seed = maphash.MakeSeed()
	}
	t.slots = make([]uint64, max(2*len(old), minTableSlots))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for t.slots[at] != 0 {
			at = (at + 1) & mask
		}
		t.slots[at] = slot
	}
}

// Bytes returns about how much memory the keys take.
func (t *Table) Bytes() int { return t.Keys.Bytes() + 24*t.Keys.Len() }

// Reset empties the table. It keeps its memory, unless that is far more than the keys needed.
func (t *Table) Reset() {
	if len(t.slots) > 16*max(t.Keys.Len(), minTableSlots) {
		*t = Table{}
		return
	}
	clear(t.slots)
	t.Keys.Truncate(0)
}
