package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/state"
)

// SortBuffer is the part of a Combiner for rows that do not combine: it keeps each, and sorts them
// when it is flushed. Rows with equal keys keep their order.
type SortBuffer struct {
	_ state.Padding
	// Entries takes one for each pushed row.
	Entries state.Entries
	// Group picks a row's partition.
	Group func(key, value []byte) []byte

	applied, appliedBytes int
	sorter                state.Sorter
	// key and value are where a combiner builds an entry.
	key, value []byte
	_          state.Padding
}

func newSortBuffer(group func(key, value []byte) []byte) SortBuffer {
	return SortBuffer{Group: group, key: state.Scratch(), value: state.Scratch()}
}

// push adds the entry that was built in key and value.
func (b *SortBuffer) push(env *expr.Env) {
	b.Entries.Add(b.key, b.value)
	env.NotePushed(b.pushedBytes(), b.pushedBytes())
}

func (b *SortBuffer) pushedBytes() int { return b.Entries.Bytes() - b.appliedBytes }

// Apply implements Combiner.
func (b *SortBuffer) Apply() { b.applied, b.appliedBytes = b.Entries.Len(), b.Entries.Bytes() }

// Discard implements Combiner.
func (b *SortBuffer) Discard() { b.Entries.Truncate(b.applied) }

// Bytes implements Combiner. It counts what sorting takes.
func (b *SortBuffer) Bytes() int { return b.appliedBytes + state.SortingBytes*b.applied }

// Flush implements Combiner.
func (b *SortBuffer) Flush(route *Router) {
	b.drain(func(key, value []byte) { route.To(b.Group(key, value)).Add(key, value) })
}

// drain calls visit with the entries in order, and empties the buffer. They stay valid until it returns.
func (b *SortBuffer) drain(visit func(key, value []byte)) {
	b.sorter.Each(&b.Entries, func(ref state.Ref) { visit(b.Entries.At(ref)) })
	b.Entries.Reset()
	b.Apply()
}
