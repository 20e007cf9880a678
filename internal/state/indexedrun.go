package state

import (
	"bytes"
	"math/bits"
	"sort"
	"unsafe"

	"github.com/riffle/riffle/internal/simd"
	"github.com/riffle/riffle/internal/wire"
)

// tableRun is a run of a Keyed.
type tableRun struct {
	*Run

	// stored is empty until a checkpoint has stored the run. One that was merged of stored runs may keep those, the oldest first.
	stored []wire.TableRun
	// entries is 0 for timers.
	entries int64
}

// indexedRun is a run in which a key can be found. Its filter and its index stay in memory, where they count as used.
type indexedRun struct {
	tableRun
	bytes int64
	// staleBytes is how much larger than the run its stored parts are.
	staleBytes int64
	filter     filter
	// Each span has in before the key that precedes it, against which its first entry is written.
	spans      []span
	before     Strings
	last       []byte
	indexBytes int64
}

// span is some entries of one block.
type span struct{ block, from, to uint32 }

func newIndexedRun(memory *Memory, mostEntries int64) *indexedRun {
	return &indexedRun{tableRun: tableRun{Run: NewRun(memory)}, filter: newFilter(mostEntries)}
}

// add appends a block, and indexes its entries.
func (r *indexedRun) add(b Block, h *hasher) error {
	const spanBytes, spanEntries, mostSpanBytes = 1 << 10, 16, 16 << 10
	var hashes [FetchAhead]uint64
	waiting, inSpan := hashes[:0], 0
	for rest := b; len(rest) > 0; r.entries++ {
		at := uint32(len(b) - len(rest))
		if at == 0 || inSpan >= spanEntries && at-r.spans[len(r.spans)-1].from >= spanBytes || at-r.spans[len(r.spans)-1].from >= mostSpanBytes {
			r.spans, inSpan = append(r.spans, span{block: uint32(len(r.blocks)), from: at}), 0
			r.before.Add(r.last)
		}
		e, after, ok := rest.cut(len(r.last))
		if !ok {
			return ErrCorrupt
		}
		r.last, rest, inSpan = append(r.last[:e.shared], e.suffix...), after, inSpan+1
		r.spans[len(r.spans)-1].to = uint32(len(b) - len(rest))
		if waiting = append(waiting, h.hash64(r.last)); len(waiting) == len(hashes) {
			waiting = r.filter.addAll(waiting)
		}
	}
	r.filter.addAll(waiting)
	r.bytes += int64(len(b))
	r.countIndex(int64(8*len(r.filter) + r.before.Bytes() + int(unsafe.Sizeof(span{}))*len(r.spans)))
	return r.Append(b)
}

func (r *indexedRun) countIndex(bytes int64) {
	r.memory.usedBytes.Add(bytes - r.indexBytes)
	r.indexBytes = bytes
}

func (r *indexedRun) dropIndex() {
	r.filter, r.spans, r.before = nil, nil, Strings{}
	r.countIndex(0)
}

func (r *indexedRun) close() {
	r.dropIndex()
	r.Close()
}

// spanOf returns the span that would have a key.
func (r *indexedRun) spanOf(key []byte) span { return r.spans[r.search(key)] }

func (r *indexedRun) search(key []byte) int {
	return sort.Search(len(r.spans)-1, func(i int) bool { return bytes.Compare(r.before.At(i+1), key) >= 0 })
}

// spanReader finds keys in runs.
type spanReader struct{ key, scratch []byte }

// find returns a key's value as a run has it, which is valid until the next call.
func (s *spanReader) find(r *indexedRun, key []byte) (value []byte, found bool) {
	i := r.search(key)
	at := r.spans[i]
	entries := r.blocks[at.block].data
	if entries != nil {
		entries = entries[at.from:at.to]
	} else {
		part := r.blocks[at.block].extent
		part.From, part.Bytes = int(at.from), int(at.to-at.from)
		var err error
		entries, err = r.memory.spill.Read(part, s.scratch)
		AbortOn(err)
		s.scratch = entries
	}
	s.key = append(s.key[:0], r.before.At(i)...)
	for len(entries) > 0 {
		e, rest, ok := entries.cut(len(s.key))
		if !ok {
			AbortOn(ErrCorrupt)
		}
		s.key, entries = append(s.key[:e.shared], e.suffix...), rest
		if order := bytes.Compare(s.key, key); order >= 0 {
			return e.value, order == 0
		}
	}
	return nil, false
}

// filter is a Bloom filter that keeps all of a key's bits in two neighbouring words. A key is looked for in every
// run, so it is hashed once for all of them, and costs each one read from memory. About one in 90 passes by chance.
type filter []uint64

func newFilter(keys int64) filter {
	const bitsPerKey = 12
	return make(filter, 2*(keys*bitsPerKey/128+1))
}

func (f filter) wordsOf(hash uint64) *[2]uint64 {
	pair, _ := bits.Mul64(hash, uint64(len(f)/2))
	return (*[2]uint64)(f[2*pair:])
}

// threeBits takes them from the lowest 18 of a hash.
func threeBits(hash uint64) uint64 { return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) }

func (f filter) prefetch(hash uint64) { simd.Prefetch((*byte)(unsafe.Pointer(f.wordsOf(hash))), 1) }

// addAll returns hashes with none left.
func (f filter) addAll(hashes []uint64) []uint64 {
	for _, hash := range hashes {
		words := f.wordsOf(hash)
		words[0] |= threeBits(hash)
		words[1] |= threeBits(hash >> 18)
	}
	return hashes[:0]
}

func (f filter) mayHave(hash uint64) bool {
	words := f.wordsOf(hash)
	return threeBits(hash)&^words[0]|threeBits(hash>>18)&^words[1] == 0
}
