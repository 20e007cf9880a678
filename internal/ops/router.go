package ops

import (
	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/state"
)

// PartitionOf returns the partition of a group. It is part of the stored format.
func PartitionOf(group []byte, partitions int) int {
	if partitions == 1 {
		return 0
	}
	hash, n := xxhash.Sum64(group), uint64(partitions)
	if n&(n-1) == 0 {
		return int(hash & (n - 1))
	}
	return int(hash % n)
}

// Router deals a combiner's entries into a run for each partition.
type Router struct {
	blockBytes int
	writers    []*state.Writer
	runs       [][]state.Block
}

// NewRouter returns a Router to so many partitions.
func NewRouter(partitions, blockBytes int) *Router {
	return &Router{blockBytes: blockBytes, writers: make([]*state.Writer, partitions), runs: make([][]state.Block, partitions)}
}

// To returns the writer for the partition of a group. Entries that must meet have one group.
func (r *Router) To(group []byte) *state.Writer { return r.writer(PartitionOf(group, len(r.writers))) }

// Partitions returns how many there are.
func (r *Router) Partitions() int { return len(r.writers) }

// Put starts the run of a Router to one partition with some blocks.
func (r *Router) Put(blocks []state.Block) { r.runs[0] = blocks }

// Broadcast sends a note, which is an entry with no value, to every partition.
func (r *Router) Broadcast(note []byte) {
	for partition := range r.writers {
		r.writer(partition).Add(note, nil)
	}
}

func (r *Router) writer(partition int) *state.Writer {
	if r.writers[partition] == nil {
		r.writers[partition] = state.NewWriter(r.blockBytes, func(b state.Block) { r.runs[partition] = append(r.runs[partition], b) })
	}
	return r.writers[partition]
}

// Runs returns each partition's run, which is nil if it has no entries.
func (r *Router) Runs() [][]state.Block {
	for _, writer := range r.writers {
		if writer != nil {
			writer.Flush()
		}
	}
	return r.runs
}
