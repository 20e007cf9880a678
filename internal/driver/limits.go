package driver

import (
	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/task"
	"github.com/riffle/riffle/internal/wire"
)

// Limits divides a process's budget among what a job's tasks hold besides their stores. A job whose
// input holds few bytes is on a small server, and so stores less at a time.
func Limits(graph *dataflow.Graph, d *wire.Deployment, memoryBytes int64) task.Limits {
	inputBytes, lanes := d.InputLimit(), int64(d.Width(0))
	combineBytes := int64(80 << 20)
	if len(graph.Windows) > 0 || graph.Remembers() {
		// A window's keys stop coming, and records that go in order do not combine, so a larger table would only be slower.
		combineBytes = 16 << 20
	}
	if inputBytes < wire.DefaultInputBytes {
		// The frames of one commit of each lane must fit at once.
		combineBytes = min(combineBytes, max(inputBytes/(2*lanes), 256<<10))
	}
	return task.Limits{
		BlockBytes:      int(min(max(memoryBytes/2048, 16<<10), 128<<10)),
		InlineBytes:     32 << 10,
		CombineBytes:    int(min(max(memoryBytes/(6*lanes), 1<<20), combineBytes)),
		InputBytes:      inputBytes / (4 * lanes),
		QuotaBytes:      min(inputBytes/8, 64<<20),
		CheckpointBytes: 1 << 20,
	}
}

// StoreMemory returns the part of a process's budget that sorted runs may take before they spill.
func StoreMemory(memoryBytes int64, spill state.Spill) *state.Memory {
	return state.NewMemory(memoryBytes/3, spill)
}
