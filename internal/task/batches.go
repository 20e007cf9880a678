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

// senderSet has senders by their index.
type senderSet []int

// openBatches is what a reader holds of the batches that some sender has not ended. An ID may be
// used again while a sender lags, so each has a queue. Every sender ends them in the same order.
type openBatches[B interface{ endedBy() senderSet }] map[wire.BatchID][]B

// of returns the batch that a sender means by an ID, and makes it if need be.
func (o openBatches[B]) of(id wire.BatchID, sender int, open func() B) B {
	for _, b := range o[id] {
		if !slices.Contains(b.endedBy(), sender) {
			return b
		}
	}
	return o.add(id, open())
}

func (o openBatches[B]) add(id wire.BatchID, b B) B {
	o[id] = append(o[id], b)
	return b
}

// take removes the oldest batch of an ID.
func (o openBatches[B]) take(id wire.BatchID) B {
	b := o[id][0]
	if o[id] = slices.Delete(o[id], 0, 1); len(o[id]) == 0 {
		delete(o, id)
	}
	return b
}

// epochs returns those of live traffic, in order.
func (o openBatches[B]) epochs() []wire.BatchID {
	epochs := slices.DeleteFunc(slices.Collect(maps.Keys(o)), func(id wire.BatchID) bool { return !id.Live() })
	slices.SortFunc(epochs, func(a, b wire.BatchID) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	return epochs
}

// all goes by ID, and then by age.
func (o openBatches[B]) all() iter.Seq2[wire.BatchID, B] {
	return func(yield func(wire.BatchID, B) bool) {
		for _, id := range slices.Sorted(maps.Keys(o)) {
			for _, b := range o[id] {
				if !yield(id, b) {
					return
				}
			}
		}
	}
}
