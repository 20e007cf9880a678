package state

import (
	"bytes"
	"iter"
	"slices"
)

// Scan ranges over the entries from a key on, in order. Each is valid until the next. Meanwhile the table may be read, but not changed.
func (t *Keyed) Scan(from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		t.flush()
		var newestFirst []*Run
		for _, run := range slices.Backward(t.runs) {
			view := run.View(nil)
			view.blocks = view.blocks[run.spanOf(from).block:]
			newestFirst = append(newestFirst, view)
		}
		in := NewMerge(newestFirst, nil)
		for in.Valid() && bytes.Compare(in.Key(), from) < 0 {
			in.Next()
		}
		for ; in.Valid(); in.Next() {
			if !in.Repeats() && len(in.Value()) > 0 && !yield(in.Key(), in.Value()[1:]) {
				return
			}
		}
		AbortOn(in.Err())
	}
}
