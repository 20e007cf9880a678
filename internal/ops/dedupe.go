package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
)

// Dedupe keeps a key's record unless one was kept less than Within before it. A key's state is the time of that.
type Dedupe struct {
	Sequence
	By []expr.Vector
	// Within may be Forever.
	Within record.Instant
}

// nullKey is the side of a record whose key has a null, and so repeats nothing.
const nullKey = 1

type dedupeCombiner struct {
	sequenceCombiner
	by []expr.Vector
}

// NewCombiner implements Reducer.
func (d *Dedupe) NewCombiner() Combiner { return &dedupeCombiner{d.newCombiner(len(d.Carried)), d.By} }

func (c *dedupeCombiner) Push(env *expr.Env) {
	c.side = 0
	if c.setGroup(c.by, env) {
		c.side = nullKey
	}
	c.begin(env)
	c.pushCarried(env)
}

type deduper struct {
	*keyedOperator
	within record.Instant
}

// NewOperator implements Reducer.
func (d *Dedupe) NewOperator(host Host) Operator {
	o := d.newOperator(host)
	o.step = &deduper{o, d.Within}
	return o
}

func (d *deduper) take(r *sequenced) {
	if r.side == nullKey || d.keeps(r) {
		d.carry(r.values)
		d.send(r)
	}
}

func (d *deduper) keeps(r *sequenced) bool {
	var found bool
	d.state, found = d.table.Get(d.state[:0], r.group)
	if found && d.within == Forever {
		return false
	}
	d.next = d.next[:0]
	if d.within != Forever {
		d.next = record.AppendInstant(d.next, r.time)
	}
	if found {
		// Only records that go by their arrival can be older than the one that was kept.
		if kept := record.ReadInstant(d.state); r.time < Shifted(kept, d.within) {
			return r.time <= Shifted(kept, -d.within)
		}
	}
	d.table.Put(r.group, d.next, found)
	if !found {
		d.open(r, d.within)
	} else {
		d.watchSpelling(r, d.within)
	}
	return true
}

func (d *deduper) fire(due record.Instant, group, _ []byte) { d.expires(due, group, d.within) }
