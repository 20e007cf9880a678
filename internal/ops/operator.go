package ops

import (
	"cmp"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Emit takes the row in an Env's slots, and reports whether to go on. The rows' keys give their
// order, and start as KeyPrefix writes them. A row that cannot be made comes too, with the error in the Env.
type Emit func(key []byte) bool

// Operator is the state of one partition of a reduce step for one batch.
type Operator interface {
	// Add keeps one run of a sender's entries.
	Add(sender int, blocks []state.Block) error
	// Advance emits what a frontier closes, or everything at the End. With a nil emit it drops that, and
	// then only a TableOperator needs env. After emit returns false, only Close may be called.
	Advance(to Frontier, env *expr.Env, emit Emit) error
	// Save writes one run from which Add, and an Advance to the last watermark with no emit, rebuild it.
	Save(out *state.Writer) error
	// Bytes returns the size of what it holds.
	Bytes() int64
	Close()
}

// Frontier is how far all that a task reads has come. It never retreats within a batch.
type Frontier struct {
	// Watermark is a time before which no record follows.
	Watermark record.Instant
	// Arrival is an entry of the log. No row follows that comes of a lane's commit up to there.
	Arrival wire.Sequence
}

// End returns the Frontier at the end of a batch.
func End() Frontier { return Frontier{Watermark: record.Latest} }

// Ends reports whether f is the End.
func (f Frontier) Ends() bool { return f.Watermark == record.Latest }

// Host is what a task gives its operators.
type Host struct {
	Memory     *state.Memory
	BlockBytes int
	// Partition is the task's, of so many.
	Partition, Partitions int
}

func (h Host) newSorter() state.SpillSorter { return state.NewSpillSorter(h.Memory, h.BlockBytes) }

// Besides the tasks that send to it, which count from 0, an operator takes entries from these.
const (
	fromItself     = -1
	FromCheckpoint = -2
)

func (h *Host) newStore(m merger) *state.Store { return state.NewStore(h.Memory, h.BlockBytes, m.fold) }

// byWindow returns the Operator of a reduce step that emits each window once it is whole.
func byWindow(m merger, prefix *KeyPrefix, host Host) Operator {
	if prefix.ByPane {
		return newPanes(m, prefix, host)
	}
	return new(newWholeWindows(m, prefix, host))
}

// wholeWindows is the Operator for entries that carry their final window, or none.
type wholeWindows struct {
	*state.Store
	host     Host
	merger   merger
	windowed bool
	buffer   *spillBuffer
}

func newWholeWindows(m merger, prefix *KeyPrefix, host Host) wholeWindows {
	return wholeWindows{host.newStore(m), host, m, prefix.Windowed(), newSpillBuffer(host.Memory, host.BlockBytes)}
}

func (w *wholeWindows) emit(in *state.Merge, env *expr.Env, emit Emit) error {
	defer w.buffer.clear()
	w.merger.emit(in, w.buffer, env, emit)
	return cmp.Or(in.Err(), w.buffer.err)
}

func (w *wholeWindows) Advance(to Frontier, env *expr.Env, emit Emit) error {
	var limit []byte
	if !to.Ends() {
		if !w.windowed {
			return nil
		}
		limit = windows.ClosedBelow(to.Watermark)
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
	w.merger.fold(in, out)
	return in.Err()
}
