package ops

import (
	"cmp"
	"iter"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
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
	return newRowCombiner(c.NewCombiner(), func(key, value []byte) []byte { return route(key[:c.groupBytes(key, value)]) })
}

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
	u.route, u.itemKeys.leadBytes = routeByValue(&r.prefix), paneSuffixBytes
	r.gap, r.folds, r.checks = a.Prefix.Scheme.Gap(), a, a.Checks
	r.read = func(in *changes, to *grouper) {
		to.addAll(in, u.host, u.itemKeys, func(key, _ []byte) int { return r.prefix.length(key, len(a.By)) })
	}
	r.run = func(group []byte, items iter.Seq[[]byte], emit Emit) {
		run := u.entriesOf(group, items)
		defer run.Close()
		in := state.NewMerge([]*state.Run{run}, nil)
		err := a.emitSessions(in, u.host, u.env, func(key []byte) bool {
			u.Out.Restore(key, u.env.Slots)
			return emit(key)
		})
		state.AbortOn(cmp.Or(in.Err(), err))
	}
	return r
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

// rowCombiner keeps apart the rows that another combiner would merge.
type rowCombiner struct {
	SortBuffer
	one Combiner
}

func newRowCombiner(one Combiner, group func(key, value []byte) []byte) *rowCombiner {
	return &rowCombiner{SortBuffer: newSortBuffer(group), one: one}
}

func (c *rowCombiner) Push(env *expr.Env) {
	const blockBytes = 1 << 10
	c.one.Push(env)
	if env.Err() != nil {
		c.one.Discard()
		return
	}
	c.one.Apply()
	route := NewRouter(1, blockBytes)
	c.one.Flush(route)
	for _, block := range route.Runs()[0] {
		block.Each(func(key, value []byte) { c.Entries.Add(key, value) })
	}
	env.NotePushed(c.pushedBytes(), c.pushedBytes())
}
