package state

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
)

// Most keys are short. Those are hashed and compared as two or four words, with no branch on their exact lengths.
const shortKeyBytes = 16

// hasher has a random seed, so no input can be made to collide. It affects no result.
type hasher struct {
	seed  maphash.Seed
	words [4]uint64
}

func newHasher() hasher {
	h := hasher{seed: maphash.MakeSeed()}
	for i := range h.words {
		h.words[i] = maphash.Comparable(h.seed, i)
	}
	return h
}

func twoWords(b []byte) (first, second uint64) {
	both := (*[shortKeyBytes]byte)(b[:shortKeyBytes])
	return binary.LittleEndian.Uint64(both[:8]), binary.LittleEndian.Uint64(both[8:])
}

// differingBits is 0 if the first two words of a and b are equal. Comparing them as arrays would copy both.
func differingBits(a, b []byte) uint64 {
	a1, a2 := twoWords(a)
	b1, b2 := twoWords(b)
	return (a1 ^ b1) | (a2 ^ b2)
}

// keyMasks returns what tells a short key from what follows it in its two words.
func keyMasks(bytes int) (first, second uint64) {
	return 1<<(8*uint(bytes)) - 1, 1<<(8*uint(max(bytes, 8)-8)) - 1
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func (h *hasher) hash(key []byte) uint32 { return uint32(h.hash64(key) >> 32) }

func (h *hasher) hash64(key []byte) uint64 {
	const odd = 0x9E3779B97F4A7C15
	var a, b uint64
	switch n := len(key); {
	case n <= shortKeyBytes && cap(key) >= shortKeyBytes:
		first, second := keyMasks(n)
		a, b = twoWords(key)
		a, b = a&first, b&second
	case n <= shortKeyBytes:
		var padded [shortKeyBytes]byte
		copy(padded[:], key)
		a, b = twoWords(padded[:])
	case n <= 2*shortKeyBytes:
		first, second := twoWords(key)
		a, b = twoWords(key[n-shortKeyBytes:])
		a ^= fold(first^h.words[2], second^h.words[3])
	default:
		return maphash.Bytes(h.seed, key)
	}
	return fold(fold(a^h.words[0], b^h.words[1])+uint64(len(key)), odd)
}
