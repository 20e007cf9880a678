package task

import (
	"errors"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/steps"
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

// sinkFunc is a steps.Sink.
type sinkFunc func(*expr.Env)

func (f sinkFunc) Stage(env *expr.Env) { f(env) }

// runAgain takes a record that run has not applied, or that was begun earlier, and reports whether
// it has now been applied.
// One that was only too large to hold runs twice more: first with no effect, to find out that it
// does not fail, and then row by row. So it still takes effect wholly or not at all.
func (w *work) runAgain(l *line, r rerun) (applied bool, err error) {
	if r.done > 0 || errors.Is(l.env.Err(), expr.ErrCannotHold) && w.rehearse(l, r) {
		applied, err = w.applyRows(l, r)
	}
	if err != nil {
		return false, err
	}
	// A record that was interrupted is not to blame.
	return applied, w.job.interrupted()
}

// pass runs the record with stage in place of its sink. It returns what the record counted, and
// whether it came through.
func (w *work) pass(l *line, r rerun, stage sinkFunc) ([]steps.Counter, bool) {
	env, counters := l.env, make([]steps.Counter, len(w.tally.counters))
	r.begin()
	env.Sink, env.Counters, env.Rows.MostBytes = stage, counters, 0
	l.chain.Run(env)
	env.Sink, env.Counters, env.Rows.MostBytes = l.sink, nil, w.job.Limits.slackBytes()
	return counters, env.Err() == nil && !env.Late
}

func (w *work) rehearse(l *line, r rerun) bool {
	var size int
	_, fine := w.pass(l, r, func(env *expr.Env) {
		l.sink.Stage(env)
		l.sink.Discard()
		size += env.Rows.Size
		if size > expr.MaxRowsSize {
			env.Fail(expr.ErrRowsTooLarge)
		}
	})
	return fine
}

// applyRows applies the rows that earlier commits do not cover. What the record counts goes with its last.
func (w *work) applyRows(l *line, r rerun) (applied bool, err error) {
	var rows int64
	counters, applied := w.pass(l, r, func(env *expr.Env) {
		if rows > r.done && w.due() {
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
		l.sink.Stage(env)
		if env.Err() != nil {
			l.sink.Discard()
			return
		}
		w.apply(l)
		w.tally.rows = true
	})
	if applied {
		for i := range counters {
			w.tally.counters[i].Merge(counters[i].Counts())
		}
	}
	return applied, err
}
