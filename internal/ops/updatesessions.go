package ops

import (
	"bytes"
	"iter"
	"slices"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Sessions update by running again on a group's items since its last session that has ended. Those are an
// aggregate's entries by pane or, where rows may leave and so split a session, the rows' own arguments.

func (s *SessionRecords) newChanger(u *Updater) changer {
	r := u.rerunSequence(s)
	r.gap = s.Window.Scheme.Gap()
	return r
}

// sessionGroups is the prefix of an aggregate's groups in sessions.
func (a *Aggregate) sessionGroups() KeyPrefix {
	prefix := NoPrefix()
	prefix.Output = a.Prefix.Output
	return prefix
}

func (a *Aggregate) newSessionChanger(u *Updater) changer {
	u.takesEntriesOf(a, &a.Prefix)
	r := u.newRerunner(a.sessionGroups())
	u.route = routeByValue(&r.prefix)
	r.gap, r.checks = a.Prefix.Scheme.Gap(), a.Checks
	readEntries := u.readEntries
	if u.Retracts {
		readEntries = newArgumentAdder(a, u.host).readEntries
	} else {
		r.folds, u.itemKeys.leadBytes = a, paneSuffixBytes
	}
	r.read = func(in *changes, to *grouper) {
		to.addAll(in, u.host, u.itemKeys, func(key, _ []byte) int { return r.prefix.length(key, len(a.By)) })
	}
	r.run = func(group []byte, items iter.Seq[[]byte], emit Emit) {
		readEntries(group, items, func(in *state.Merge) {
			state.AbortOn(a.emitSessions(in, u.host, u.env, func(key []byte) bool {
				u.Out.Restore(key, u.env.Slots)
				return emit(key)
			}))
		})
	}
	return r
}

// arguments returns those of the calls, and then the series.
func (a *Aggregate) arguments() (all []expr.Vector) {
	for _, call := range a.Calls {
		all = append(all, call.Args...)
	}
	return append(all, a.Series...)
}

// argumentCombiner writes an entry for each row of an aggregate in sessions. Its key is as the aggregate's, and its value has the arguments.
type argumentCombiner struct {
	SortBuffer
	step      *Aggregate
	groups    KeyPrefix
	arguments []expr.Vector
	values    []record.Value
}

func newArgumentCombiner(a *Aggregate) *argumentCombiner {
	var scratch []byte
	arguments := a.arguments()
	return &argumentCombiner{newSortBuffer(func(key, _ []byte) []byte { return a.Route(key, &scratch) }), a, a.sessionGroups(), arguments, make([]record.Value, len(arguments))}
}

func (c *argumentCombiner) Push(env *expr.Env) {
	c.key = record.AppendInstant(appendGroup(c.groups.AppendKey(c.key[:0], env.Slots), c.step.By, env), env.Slots[c.step.Prefix.End].Instant())
	fillValues(c.values, c.arguments, env)
	c.value = record.AppendCompact(c.value[:0], c.values)
	c.push(env)
}

// argumentAdder makes an aggregate's entries of what an argumentCombiner has written.
type argumentAdder struct {
	host     Host
	step     *Aggregate
	combiner *aggregateCombiner
	env      expr.Env
	slots    []record.Slot
	// key is that of the entry at hand.
	key []byte
}

func newArgumentAdder(a *Aggregate, host Host) *argumentAdder {
	d, fromSlots := &argumentAdder{host: host, step: a}, *a
	next := func(vectors []expr.Vector) []expr.Vector {
		vectors = slices.Clone(vectors)
		for i := range vectors {
			slot := record.Slot(len(d.slots))
			vectors[i], d.slots = expr.Vector{Eval: func(env *expr.Env) record.Value { return env.Slots[slot] }}, append(d.slots, slot)
		}
		return vectors
	}
	fromSlots.Prefix, fromSlots.By, fromSlots.Calls = NoPrefix(), nil, slices.Clone(a.Calls)
	for i, call := range a.Calls {
		fromSlots.Calls[i].Args = next(call.Args)
	}
	fromSlots.Series = next(a.Series)
	d.combiner, d.env.Slots = fromSlots.newCombiner(), make([]record.Value, len(d.slots))
	d.combiner.rearrange = func(buffer []byte, _ int) []byte { return append(buffer, d.key...) }
	d.combiner.newWriter = func(route *Router) groupWriter { return &wholeGroupWriter{Aggregate: a, route: route} }
	return d
}

// readEntries is as an Updater's.
func (d *argumentAdder) readEntries(group []byte, items iter.Seq[[]byte], read func(in *state.Merge)) {
	run := state.NewRun(d.host.Memory)
	defer run.Close()
	flush := func() {
		route := NewRouter(1, d.host.BlockBytes)
		d.combiner.Flush(route)
		for _, block := range route.Runs()[0] {
			state.AbortOn(run.Append(block))
		}
	}
	for item := range items {
		const mostBlocks = 32
		pane, values := cutItem(item)
		if d.combiner.Bytes() > mostBlocks*d.host.BlockBytes && !bytes.HasSuffix(d.key, pane) {
			flush()
		}
		d.key = append(append(d.key[:0], group...), pane...)
		d.env.Reset()
		record.DecodeCompact(record.Borrow(values), d.slots, d.env.Slots)
		d.combiner.Push(&d.env)
		d.combiner.Apply()
	}
	flush()
	readRun(run, read)
}
