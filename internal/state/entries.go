package state

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/riffle/riffle/internal/simd"
)

// Entries is a list of keys with their values. An entry is one stretch of memory, so that one fetch brings all of it,
// and never moves. It has the two lengths, the value, and the key, and fills whole words. The zero Entries is empty.
type Entries struct {
	// pages past the last in use are kept for their memory.
	pages [][]byte
	inUse int
	refs  []Ref
	bytes int
}

// Ref is where an entry is: its page, and its word in that.
type Ref uint32

const (
	wordBytes        = 8
	entryHeaderBytes = 8
	pageBits         = 15
	// Pages double in size from the least to the most. An entry that is larger has its own.
	leastPageBytes, mostPageBytes = 512, wordBytes << pageBits
)

// cachedBytes is the size below which entries need no prefetching.
const cachedBytes = 128 << 10

const mostFetchedBytes = 256

// FetchAhead is how many entries are worth fetching at once.
const FetchAhead = 128

func entryBytes(keyBytes, valueBytes int) int {
	return (entryHeaderBytes + valueBytes + keyBytes + wordBytes - 1) &^ (wordBytes - 1)
}

// Add appends copies of a key and a value.
func (e *Entries) Add(key, value []byte) Ref {
	ref, room := e.add(key, len(value))
	copy(room, value)
	return ref
}

// add returns the room for the value, which may hold anything.
func (e *Entries) add(key []byte, valueBytes int) (Ref, []byte) {
	size := entryBytes(len(key), valueBytes)
	if e.inUse == 0 || min(cap(e.pages[e.inUse-1]), mostPageBytes)-len(e.pages[e.inUse-1]) < size {
		e.turnPage(size)
	}
	page := &e.pages[e.inUse-1]
	start := len(*page)
	*page = (*page)[:start+size]
	entry, ref := (*page)[start:], Ref((e.inUse-1)<<pageBits|start/wordBytes)
	binary.LittleEndian.PutUint64(entry, uint64(len(key))|uint64(valueBytes)<<32)
	copy(entry[entryHeaderBytes+valueBytes:], key)
	e.refs, e.bytes = append(Reserve(e.refs, 1), ref), e.bytes+size
	return ref, entry[entryHeaderBytes:][:valueBytes]
}

func (e *Entries) turnPage(size int) {
	if int64(size) > math.MaxUint32 || e.inUse == math.MaxUint32>>pageBits {
		panic("an entry is larger than 4 GiB, or a list of them than 32 GiB")
	}
	if e.inUse == len(e.pages) {
		e.pages = append(e.pages, nil)
	}
	page := e.pages[e.inUse]
	if cap(page) < size || cap(page) > mostPageBytes {
		page = make([]byte, max(size, min(leastPageBytes<<min(e.inUse, pageBits), mostPageBytes)))
	}
	e.pages[e.inUse] = page[:0]
	e.inUse++
}

// from returns the page of an entry, from that entry on.
func (e *Entries) from(ref Ref) []byte {
	return e.pages[ref>>pageBits][ref&(1<<pageBits-1)*wordBytes:]
}

// At returns an entry, whose bytes may be changed.
func (e *Entries) At(ref Ref) (key, value []byte) {
	entry := e.from(ref)
	lengths := binary.LittleEndian.Uint64(entry)
	keyAt := entryHeaderBytes + int(lengths>>32)
	return entry[keyAt:][:uint32(lengths)], entry[entryHeaderBytes:keyAt]
}

// Key returns an entry's key.
func (e *Entries) Key(ref Ref) []byte {
	entry := e.from(ref)
	lengths := binary.LittleEndian.Uint64(entry)
	return entry[entryHeaderBytes+lengths>>32:][:uint32(lengths)]
}

// Refs returns all entries, in the order in which they were added.
func (e *Entries) Refs() []Ref { return e.refs }

// Len returns the number of entries.
func (e *Entries) Len() int { return len(e.refs) }

// Bytes returns the memory in use.
func (e *Entries) Bytes() int { return e.bytes + 4*len(e.refs) }

// prefetch starts to bring some of an entry into the processor's cache. It does not wait for the lengths.
func (e *Entries) prefetch(ref Ref, bytes int) { simd.Prefetch((*byte)(e.Row(ref).entry), bytes) }

// Prefetch starts to bring an entry with so many bytes of key and value into the processor's cache, or the start of a long one.
func (e *Entries) Prefetch(ref Ref, bytes int) {
	e.prefetch(ref, min(entryHeaderBytes+bytes, mostFetchedBytes))
}

// Cached reports whether the entries are too few to need prefetching.
func (e *Entries) Cached() bool { return e.bytes < cachedBytes }

// PrefetchAfter is for a caller that is about to visit the first of some entries, and will go on with the others.
func (e *Entries) PrefetchAfter(refs []Ref) {
	if len(refs) > prefetchAhead && !e.Cached() {
		e.prefetch(refs[prefetchAhead], e.usualBytes())
	}
}

// usualBytes returns how much of an entry is worth fetching.
func (e *Entries) usualBytes() int { return min(e.bytes/len(e.refs), mostFetchedBytes) }

// Truncate keeps the first n entries.
func (e *Entries) Truncate(n int) {
	if n == len(e.refs) {
		return
	}
	first := e.refs[n]
	for ; e.inUse > int(first>>pageBits)+1; e.inUse-- {
		e.bytes -= len(e.pages[e.inUse-1])
	}
	dropped := len(e.from(first))
	page := &e.pages[e.inUse-1]
	*page, e.refs, e.bytes = (*page)[:len(*page)-dropped], e.refs[:n], e.bytes-dropped
}

// Reset drops all entries. It keeps no more memory than they had.
func (e *Entries) Reset() {
	clear(e.pages[e.inUse:])
	e.pages, e.inUse, e.refs, e.bytes = e.pages[:e.inUse], 0, emptied(e.refs), 0
}

// emptied returns s with no elements, and without its memory if that is far more than they needed.
func emptied[T any](s []T) []T {
	if cap(s) > 16*max(len(s), FetchAhead) {
		return nil
	}
	return s[:0]
}

// Row is an entry whose value is made of fields.
type Row struct{ entry unsafe.Pointer }

// Row returns an entry as a Row, which is valid for as long as it is.
func (e *Entries) Row(ref Ref) Row {
	return Row{unsafe.Add(unsafe.Pointer(unsafe.SliceData(e.pages[ref>>pageBits])), ref&(1<<pageBits-1)*wordBytes)}
}

// Field returns the T at an offset of a row's value. It must lie within that, start at a word, and have no pointers.
func Field[T any](row Row, offset int) *T {
	return (*T)(unsafe.Add(row.entry, entryHeaderBytes+offset))
}

// FieldBytes returns the room that a T takes in a row.
func FieldBytes[T any]() int { return (int(unsafe.Sizeof(*new(T))) + wordBytes - 1) &^ (wordBytes - 1) }
