package task

import (
	"cmp"
	"slices"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/wire"
)

// Rewrite turns one partition's entries of a batch into others. It passes those to send in runs, as a combiner's Flush writes them.
type Rewrite func(batch wire.BatchID, in *state.Merge, send func(flush func(*ops.Router)) error) error

// Rekey rewrites the state of all partitions of a stage, and deals it out anew. They must have read the same entries.
// Afterwards they can only be saved and closed.
func Rekey(partitions []*Partition, rewrite Rewrite) error {
	old := make([]openBatches[*partitionBatch], len(partitions))
	for i, p := range partitions {
		old[i], p.batches = p.batches, openBatches[*partitionBatch]{}
	}
	var failure error
	for _, batches := range old {
		for id, queue := range batches {
			for age, b := range queue {
				if failure == nil {
					failure = rekeyBatch(partitions, id, age, b, rewrite)
				}
				b.operator.Close()
			}
		}
	}
	return failure
}

// rekeyBatch takes a batch with its place among those of one ID, which is the same in every partition that has it.
func rekeyBatch(partitions []*Partition, id wire.BatchID, age int, b *partitionBatch, rewrite Rewrite) error {
	for _, p := range partitions {
		if age == len(p.batches[id]) {
			next := p.batches.add(id, p.opener(id)())
			next.ended, next.failed = slices.Clone(b.ended), b.failed
		}
	}
	if operator, ok := b.operator.(ops.Unloader); ok {
		if err := operator.Unload(); err != nil {
			return err
		}
	}
	job := partitions[0].job
	entries := state.NewRun(job.Memory)
	defer entries.Close()
	var saved error
	if err := entries.Write(job.Limits.BlockBytes, func(out *state.Writer) { saved = b.operator.Save(out) }); cmp.Or(saved, err) != nil {
		return cmp.Or(saved, err)
	}
	in := state.NewMerge([]*state.Run{entries}, nil)
	err := rewrite(id, in, func(flush func(*ops.Router)) error {
		route := ops.NewRouter(len(partitions), job.Limits.BlockBytes)
		flush(route)
		for i, run := range route.Runs() {
			if err := partitions[i].batches[id][age].operator.Add(ops.FromCheckpoint, run); err != nil {
				return err
			}
		}
		return nil
	})
	return cmp.Or(in.Err(), err)
}
