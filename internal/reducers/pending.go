package reducers

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// Pending is what one partition holds of one batch and has not emitted yet.
type Pending interface {
	// Add keeps one run of entries.
	Add(sender int, blocks []state.Block) error
	// Release emits the windows that a watermark closes, or everything at record.Latest, as
	// Reducer.Emit does. With a nil emit it drops them. After emit returns false, only Close may be called.
	Release(watermark record.Instant, env *expr.Env, emit func(key []byte) bool) error
	// Save writes one run from which Add, and a Release to the last watermark with no emit, rebuild it.
	Save(out *state.Writer) error
	// Bytes returns the size of what it holds.
	Bytes() int64
	Close()
}

// NewPending returns an empty Pending for a reducer that works within the given slots.
func NewPending(r Reducer, within Within, memory *state.Memory, blockBytes int) Pending {
	whole := wholeWindows{state.NewStore(memory, blockBytes, r.Fold), r, within.Windowed(), newShelf(memory, blockBytes)}
	switch {
	case !within.ByPane:
		return &whole
	case within.Scheme.Kind == windows.Sessions:
		return &sessions{wholeWindows: whole, aggregate: r.(*Aggregate), memory: memory, blockBytes: blockBytes}
	}
	return &panes{wholeWindows: whole, scheme: within.Scheme, memory: memory, blockBytes: blockBytes, done: record.Earliest}
}

// wholeWindows is Pending for entries that carry their final window, or none.
type wholeWindows struct {
	*state.Store
	reducer  Reducer
	windowed bool
	shelf    *Shelf
}

func (w *wholeWindows) emit(in *state.Merge, env *expr.Env, emit func(key []byte) bool) error {
	defer w.shelf.clear()
	w.reducer.Emit(in, w.shelf, env, emit)
	return cmp.Or(in.Err(), w.shelf.err)
}

func (w *wholeWindows) Release(watermark record.Instant, env *expr.Env, emit func(key []byte) bool) error {
	var limit []byte
	if watermark != record.Latest {
		limit = windows.ClosedBelow(watermark)
		if !w.windowed {
			return nil
		}
	}
	in := w.Drain(limit)
	if emit != nil {
		return w.emit(in, env, emit)
	}
	for in.Valid() {
		in.Next()
	}
	return in.Err()
}

func (w *wholeWindows) Save(out *state.Writer) error {
	in := w.Peek()
	w.reducer.Fold(in, out)
	return in.Err()
}
