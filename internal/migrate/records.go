package migrate

import (
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Each comment here says what an entry's key had in format 1, after its window and its output.

// prepareSort reads the order's values and the record.
func (r *oldRecords) prepareSort(sort ops.Sort) {
	sort.Prefix = r.usePrefix(sort.Prefix)
	order, fillOrder := r.useOrder()
	codec, slots := r.useRecords(sort.Records)
	sort.Order, sort.Records = order, codec
	r.combiners = []ops.Combiner{sort.NewCombiner()}
	r.read = func(key *oldKey, _ []byte) (int, int64) {
		fillOrder(key)
		r.fill(key, slots)
		return 0, 1
	}
}

// prepareTop reads the group, the order's values and the record.
func (r *oldRecords) prepareTop(top ops.Top) {
	top.Prefix = r.usePrefix(top.Prefix)
	by := r.newSlots(len(top.By))
	order, fillOrder := r.useOrder()
	codec, slots := r.useRecords(top.Records)
	top.By, top.Order, top.Records = vectors(by), order, codec
	r.combiners = []ops.Combiner{top.NewCombiner()}
	r.read = func(key *oldKey, _ []byte) (int, int64) {
		r.fill(key, by)
		fillOrder(key)
		r.fill(key, slots)
		return 0, 1
	}
}

// prepareCounted reads the record. The value has its count, and the record as it was written if the key is another form of it.
func (r *oldRecords) prepareCounted(counted ops.Counted) {
	counted.Prefix = r.usePrefix(counted.Prefix)
	codec, slots := r.useRecords(counted.Records)
	counted.Records = codec
	r.combiners = []ops.Combiner{counted.NewCombiner()}
	r.read = func(key *oldKey, value []byte) (int, int64) {
		copies, written := state.CutCount(value)
		if len(written) > 0 {
			key.rest = record.Borrow(written)
		}
		r.fill(key, slots)
		if !counted.Shuffle {
			return 0, 1
		}
		return 0, copies
	}
}

// prepareReduce reads the group, the order's values, and what the reducer takes.
func (r *oldRecords) prepareReduce(reduce ops.CustomReduce) {
	reduce.Prefix = r.usePrefix(reduce.Prefix)
	by, taken := r.newSlots(len(reduce.By)), r.newSlots(1)
	order, fillOrder := r.useOrder()
	reduce.By, reduce.Order, reduce.Takes = vectors(by), order, readers(taken)[0]
	r.combiners = []ops.Combiner{reduce.NewCombiner()}
	r.read = func(key *oldKey, _ []byte) (int, int64) {
		r.fill(key, by)
		fillOrder(key)
		r.env.Slots[taken[0]] = respelled(record.ListOf(key.rest), r.respell)
		return 0, 1
	}
}

// prepareJoin reads the meeting place, the side, the key, and the record if there is one. The entries that name
// fields have no value. The combiners make those again.
func (r *oldRecords) prepareJoin(join ops.Join) {
	join.Prefix = r.usePrefix(join.Prefix)
	parts, object := r.newSlots(len(join.Key)), r.newSlots(1)
	join.Key, join.Origin = readers(parts), r.useOrigin(join.Origin, record.Shape{Object: object[0]})
	var columns [2][]record.Slot
	for _, side := range []ops.Side{ops.Right, ops.Left} {
		own := join
		own.Side, own.From = side, record.Shape{Object: object[0]}
		if names := join.Fields.Known[side]; names != nil {
			columns[side], own.From.Object = r.newSlots(len(names)), record.NoSlot
			for i, name := range names {
				own.From.Trailing = append(own.From.Trailing, record.Column{Name: name, Slot: columns[side][i]})
			}
		}
		r.combiners = append(r.combiners, own.NewCombiner())
	}
	r.read = func(key *oldKey, value []byte) (int, int64) {
		if len(value) == 0 {
			return 0, 0
		}
		r.fill(key, parts)
		side := key.bytes(1)[0]
		r.fill(key, parts)
		r.fill(key, object)
		for i, slot := range columns[side] {
			r.env.Slots[slot] = r.env.Slots[object[0]].Field(join.Fields.Known[side][i])
		}
		return int(side), 1
	}
}

// prepareNest reads the meeting place, 0 for a child or 1 for a parent, a child's order, and the record. The value ends with the key.
func (r *oldRecords) prepareNest(nest ops.Nest) {
	nest.Prefix = r.usePrefix(nest.Prefix)
	parts, object := r.newSlots(len(nest.Key)), r.newSlots(1)
	order, fillOrder := r.useOrder()
	nest.Key, nest.From = readers(parts), record.Shape{Object: object[0]}
	nest.Origin = r.useOrigin(nest.Origin, nest.From)
	children, parents := nest, nest
	children.IsParent, children.Order = false, order
	parents.IsParent, parents.Order = true, nil
	r.combiners = []ops.Combiner{children.NewCombiner(), parents.NewCombiner()}
	r.read = func(key *oldKey, value []byte) (int, int64) {
		r.fill(key, parts)
		side := key.bytes(1)[0]
		if side == 0 {
			fillOrder(key)
		}
		r.fill(key, object)
		_, value = state.CutCount(value)
		_, value = state.CutCount(value)
		r.fill(&oldKey{record.Borrow(value), r.respell}, parts)
		return int(side), 1
	}
}
