package task

import (
	"errors"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/ops"
)

// rerun is what it takes to run a record whose rows are too large to hold at once.
type rerun struct {
	// done counts the rows that earlier commits cover.
	done int64
	// begin puts the record's Env as it was before the first step.
	begin func()
	// pause may commit, when so many rows have been applied and more follow.
	pause func(rows int64) error
}

// sinkFunc is an ops.Sink.
type sinkFunc func(*expr.Env)

func (f sinkFunc) Push(env *expr.Env) { f(env) }

// runAgain takes a record that run has not applied, or that was begun earlier, and reports whether
// it has now been applied.
// One that was only too large to hold runs twice more: first with no effect, to find out that it
// does not fail, and then row by row. So it still takes effect wholly or not at all.
func (o *outbox) runAgain(c *runningChain, r rerun) (applied bool, err error) {
	if r.done > 0 || errors.Is(c.env.Err(), expr.ErrCannotHold) && o.dryRun(c, r) {
		applied, err = o.applyRows(c, r)
	}
	if err != nil {
		return false, err
	}
	if !applied {
		o.noteFailed(c)
	}
	// A record that was interrupted is not to blame.
	return applied, o.job.interrupted()
}

// pass runs the record with push in place of its sink. It returns what the record counted, and
// whether it came through.
func (o *outbox) pass(c *runningChain, r rerun, push sinkFunc) ([]ops.Counter, bool) {
	env, counters := c.env, make([]ops.Counter, len(o.tally.counters))
	r.begin()
	env.Sink, env.Counters, env.Rows.MostBytes = push, counters, 0
	c.Run(env)
	env.Sink, env.Counters, env.Rows.MostBytes = c.sink, nil, o.job.Limits.slackBytes()
	return counters, env.Err() == nil && !env.Late
}

func (o *outbox) dryRun(c *runningChain, r rerun) bool {
	var size int
	_, fine := o.pass(c, r, func(env *expr.Env) {
		c.sink.Push(env)
		c.sink.Discard()
		size += env.Rows.Size
		if size > expr.MaxRowsSize {
			env.Fail(expr.ErrRowsTooLarge)
		}
	})
	return fine
}

// applyRows applies the rows that earlier commits do not cover. What the record counts goes with its last.
func (o *outbox) applyRows(c *runningChain, r rerun) (applied bool, err error) {
	var rows int64
	counters, applied := o.pass(c, r, func(env *expr.Env) {
		if rows > r.done && o.due() {
			err = r.pause(rows)
		}
		rows++
		if err != nil {
			env.Fail(err)
			return
		}
		if rows <= r.done {
			return
		}
		c.sink.Push(env)
		if env.Err() != nil {
			c.sink.Discard()
			return
		}
		o.apply(c)
		o.tally.rows = true
	})
	if applied {
		for i := range counters {
			o.tally.counters[i].Merge(counters[i].Counts())
		}
	}
	return applied, err
}
