package ops

import (
	"iter"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// These steps update by running again on the groups that have changed.

// sizedGroup is the groupBytes of a step whose values start with that.
func sizedGroup(_, value []byte) int { return uvarint(value) }

func (c *CustomReduce) newChanger(u *Updater) changer {
	r := u.rerunMerger(c, &c.Prefix, sizedGroup)
	r.checks = c.Checks
	return r
}

// A child with no parent may yet get one, so it is rejected only once its window has closed.
func (n *Nest) newChanger(u *Updater) changer {
	patient := *n
	patient.awaitsParents = true
	r := u.rerunMerger(&patient, &n.Prefix, sizedGroup)
	u.route = n.Prefix.group
	r.closing = func(group []byte, items iter.Seq[[]byte], emit Emit) {
		u.runMerger(n, group, items, func(key []byte) bool { return u.env.Err() == nil || emit(key) })
	}
	return r
}

func (c *Counted) groupBytes(key, _ []byte) int {
	if !c.Shuffle || c.Records.Origin.Value == nil {
		return len(key)
	}
	_, origin := c.Records.cut(record.Borrow(key[c.Prefix.length(key, 0):]))
	return len(key) - len(origin)
}

func (c *Counted) newChanger(u *Updater) changer {
	r := u.rerunMerger(c, &c.Prefix, c.groupBytes)
	r.folds, r.checks = c, c.Checks
	return r
}

func (c *Counted) newLosslessCombiner() Combiner {
	route := routeByValue(&c.Prefix)
	return &copyCombiner{newSortBuffer(func(key, value []byte) []byte { return route(key[:c.groupBytes(key, value)]) }), countedCombiner{Counted: c}}
}

// copyCombiner writes an entry for each row of a Counted.
type copyCombiner struct {
	SortBuffer
	encoder countedCombiner
}

func (c *copyCombiner) Push(env *expr.Env) {
	const count = 1
	c.encoder.Push(env)
	c.key, c.value = append(c.key[:0], c.encoder.pushed.At(0)...), append(append(c.value[:0], count), c.encoder.pushed.At(1)...)
	c.encoder.Discard()
	c.push(env)
}

// runAlone emits the rows of one group's items as a batch of those would, and leaves no state.
func (o *keyedOperator) runAlone(items iter.Seq[[]byte], env *expr.Env, emit Emit) {
	defer o.table.Close()
	o.begin(End(), env, emit)
	if o.preview != nil {
		for item := range items {
			o.cutSequenced(item, &o.record)
			o.preview(&o.record)
		}
	}
	firesTimers := o.firesTimers()
	for item := range items {
		if firesTimers {
			o.fireThrough(record.ReadInstant(item) - 1)
		}
		o.cutSequenced(item, &o.record)
		o.step.take(&o.record)
	}
	if o.timersEmit {
		o.fireThrough(record.Latest)
	}
}
