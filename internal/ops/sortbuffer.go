package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/state"
)

// sortingBytes is about what it takes to sort one more entry.
const sortingBytes = 36

// SortBuffer is the part of a Combiner for rows that do not combine: it keeps each, and sorts them
// when it is flushed. Rows with equal keys keep their order.
type SortBuffer struct {
	// Keys and Values take one string each for a pushed row, followed by a call of NotePushed.
	Keys, Values state.Strings
	// Group picks a row's partition.
	Group func(key, value []byte) []byte

	applied      int
	appliedBytes int
}

// NotePushed gives env the account of the pushed rows.
func (b *SortBuffer) NotePushed(env *expr.Env) {
	size := b.pushedBytes()
	env.NotePushed(size, size)
}

func (b *SortBuffer) pushedBytes() int { return b.Keys.Bytes() + b.Values.Bytes() - b.appliedBytes }

// Apply implements Combiner.
func (b *SortBuffer) Apply() {
	b.applied, b.appliedBytes = b.Keys.Len(), b.Keys.Bytes()+b.Values.Bytes()
}

// Discard implements Combiner.
func (b *SortBuffer) Discard() {
	b.Keys.Truncate(b.applied)
	b.Values.Truncate(b.applied)
}

// Bytes implements Combiner. It counts what sorting takes.
func (b *SortBuffer) Bytes() int { return b.appliedBytes + sortingBytes*b.applied }

// Flush implements Combiner.
func (b *SortBuffer) Flush(route *Router) {
	order := b.Keys.Sorted()
	for at, i := range order {
		if some := ahead(order, at); some != nil {
			b.Keys.Fetch(some)
			b.Values.Fetch(some)
		}
		key, value := b.Keys.At(int(i)), b.Values.At(int(i))
		route.To(b.Group(key, value)).Add(key, value)
	}
	b.empty()
}

func (b *SortBuffer) empty() {
	b.applied, b.appliedBytes = 0, 0
	b.Discard()
}

// ahead returns what to fetch into the cache on reaching a place in an order, or nil.
func ahead(order []uint32, at int) []uint32 {
	if at%state.FetchAhead != 0 {
		return nil
	}
	return order[at:min(at+state.FetchAhead, len(order))]
}
