package ops

import (
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// runningCombiner writes the entries of a Running, or with no arguments those of SessionRecords.
type runningCombiner struct {
	sequenceCombiner
	by        []expr.Vector
	arguments []argument
	// evaluated is set for an argument once its Eval has been given a value that passes, in the rows at hand.
	evaluated []bool
}

// NewCombiner implements Reducer.
func (r *Running) NewCombiner() Combiner {
	arguments := r.arguments()
	return &runningCombiner{r.newCombiner(len(r.Carried) + len(arguments)), r.Aggregate.By, arguments, state.Apart[bool](len(arguments))[:len(arguments)]}
}

func (c *runningCombiner) Push(env *expr.Env) {
	clear(c.evaluated)
	c.add(env)
}

// PushAll implements BulkSink.
func (c *runningCombiner) PushAll(e *Env) {
	clear(c.evaluated)
	for _, i := range e.Bulk.Kept {
		if e.Err() != nil {
			return
		}
		e.seekWhole(i, 1)
		c.add(&e.Env)
	}
}

func (c *runningCombiner) add(env *expr.Env) {
	c.setGroup(c.by, env)
	c.begin(env)
	fillValues(c.values, c.Carried, env)
	values := c.values[len(c.Carried):]
	for i := range c.arguments {
		a := &c.arguments[i]
		passes := a.carriedTo != record.NoSlot && a.Passes.Has(&env.Slots[a.Slot])
		if !passes || !c.evaluated[i] {
			values[i], c.evaluated[i] = a.Eval(env), c.evaluated[i] || passes
		}
		if passes {
			values[i] = record.Value{}
		} else if a.carriedTo != record.NoSlot && values[i].Missing() {
			values[i] = record.NullValue()
		}
	}
	c.pushValues(env)
}
