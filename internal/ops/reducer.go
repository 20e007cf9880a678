package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/state"
)

// Reducer is one reduce step. It is immutable, and tasks share it.
type Reducer interface {
	// NewCombiner returns the part that runs before the shuffle, and NewOperator the part that runs after it.
	NewCombiner() Combiner
	NewOperator(Host) Operator
}

// merger is a reduce step that works on its entries in the order of their keys.
type merger interface {
	// fold merges entries into fewer.
	fold(in *state.Merge, out *state.Writer)
	// emit puts each row into env's slots and calls emit, as Operator.Advance does. The buffer starts empty.
	emit(in *state.Merge, buffer *spillBuffer, env *expr.Env, emit Emit)
}

// Combiner gathers rows in a task, between two commits.
type Combiner interface {
	StagingSink
	// Bytes returns about how much memory the applied rows take.
	Bytes() int
	// Flush writes the entries in key order, and starts afresh.
	Flush(route *Router)
}
