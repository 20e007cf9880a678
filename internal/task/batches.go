package task

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/riffle/riffle/internal/wire"
)

// noSender stands for the reader itself, which has ended no batch.
const noSender = -1

// enders are the senders that have ended a batch.
type enders []int

func (e enders) endedBy(sender int) bool { return slices.Contains(e, sender) }

// openBatches is what a reader holds of the batches that some sender has not ended. An ID may be
// used again while a sender lags, so each has a queue. Every sender ends them in the same order.
type openBatches[B interface{ endedBy(int) bool }] map[wire.Batch][]B

// of returns the batch that a sender means by an ID, and makes it if need be.
func (o openBatches[B]) of(id wire.Batch, sender int, open func() B) B {
	for _, b := range o[id] {
		if !b.endedBy(sender) {
			return b
		}
	}
	return o.add(id, open())
}

func (o openBatches[B]) add(id wire.Batch, b B) B {
	o[id] = append(o[id], b)
	return b
}

// take removes the oldest batch of an ID.
func (o openBatches[B]) take(id wire.Batch) B {
	b := o[id][0]
	if o[id] = slices.Delete(o[id], 0, 1); len(o[id]) == 0 {
		delete(o, id)
	}
	return b
}

// epochs returns those of live traffic, in order.
func (o openBatches[B]) epochs() []wire.Batch {
	epochs := slices.DeleteFunc(slices.Collect(maps.Keys(o)), func(id wire.Batch) bool { return !id.Live() })
	slices.SortFunc(epochs, func(a, b wire.Batch) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return epochs
}

// all goes by ID, and then by age.
func (o openBatches[B]) all() iter.Seq2[wire.Batch, B] {
	return func(yield func(wire.Batch, B) bool) {
		for _, id := range slices.Sorted(maps.Keys(o)) {
			for _, b := range o[id] {
				if !yield(id, b) {
					return
				}
			}
		}
	}
}
