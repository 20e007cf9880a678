package ops

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// retractable returns the aggregate as it takes rows that may leave again. A call whose partials
// cannot be subtracted reads a series of its own, and one more call at the end counts the rows.
func (a *Aggregate) retractable() *Aggregate {
	r := *a
	r.Calls, r.Series = slices.Clone(a.Calls), slices.Clone(a.Series)
	for i, call := range a.Calls {
		if _, subtracts := call.New().(agg.Subtracter); subtracts {
			continue
		}
		r.Calls[i].Args, r.Calls[i].Series = nil, len(r.Series)
		r.Calls[i].New = func() agg.Accumulator { return agg.NewBySeries(call.New()) }
		r.Series = append(r.Series, expr.Vector{Eval: memberOf(agg.NewBySeries(call.New()), call.Args)})
	}
	count, _ := agg.Find("count")
	r.Calls = append(r.Calls, Call{Series: NoSeries, New: func() agg.Accumulator { return count.New(agg.Params{}) }})
	return &r
}

func memberOf(series *agg.BySeries, args []expr.Vector) expr.Eval {
	return func(env *expr.Env) record.Value {
		v := args[0].Value(env)
		second := v
		if len(args) > 1 {
			second = args[1].Value(env)
		}
		if v.IsNull() || second.IsNull() {
			return record.NullValue()
		}
		return record.TextOf(env.KeepAppended(func(dst []byte) []byte { return series.AppendMember(dst, v, second) }))
	}
}

// AddsUpAgain returns the calls that add up all of a group's values for each of its results, where rows may leave again.
func (a *Aggregate) AddsUpAgain() (sources []string) {
	for _, call := range a.Calls {
		accumulator := call.New()
		if _, subtracts := accumulator.(agg.Subtracter); !subtracts && !agg.Picks(accumulator) {
			sources = append(sources, call.Source)
		}
	}
	return sources
}

func (a *Aggregate) newLosslessCombiner() Combiner {
	if a.InSessions() {
		return newArgumentCombiner(a)
	}
	return a.retractable().NewCombiner()
}

// aggregateChanger keeps for each group its partials, after their size, and its results as saveRow writes them. Each series is a set.
type aggregateChanger struct {
	*Updater
	// step is the retractable one, if rows may leave.
	step         *Aggregate
	accumulators []agg.Accumulator
	// readers has those of each series, and results the slots of the calls that the job has made.
	readers [][]agg.Accumulator
	results []record.Slot
	// grandTotal is set in the partition of the one group of an aggregate with no key.
	grandTotal bool

	set                 state.KeyedSet
	group, stored, next []byte
}

func (a *Aggregate) newChanger(u *Updater) changer {
	if a.InSessions() {
		return a.newSessionChanger(u)
	}
	c := &aggregateChanger{Updater: u, step: a, grandTotal: a.hasGrandTotal(u.host)}
	if u.Retracts {
		c.step = a.retractable()
	}
	u.takesEntriesOf(c.step, &a.Prefix)
	u.fold, u.route = c.step.fold, routeByValue(&a.Prefix)
	c.accumulators, c.readers = c.step.newAccumulators(), make([][]agg.Accumulator, len(c.step.Series))
	for i, call := range c.step.Calls {
		if call.Series != NoSeries {
			c.readers[call.Series] = append(c.readers[call.Series], c.accumulators[i])
		}
	}
	for _, call := range a.Calls {
		c.results = append(c.results, call.Result)
	}
	return c
}

func (c *aggregateChanger) apply(in *changes) {
	if c.grandTotal && c.table.Counts.Keys == 0 && !in.Valid() {
		c.change(in)
	}
	for in.Valid() {
		c.group = append(c.group[:0], in.Key()...)
		c.change(in)
	}
}

func (c *aggregateChanger) change(in *changes) {
	var found bool
	var partials, before []byte
	if c.stored, found = c.table.Get(c.stored[:0], c.ownKey(valueKind, c.group)); found {
		partials, before = state.CutSized(c.stored)
	}
	for _, a := range c.accumulators {
		a.Reset()
		a.Grow()
		if found {
			partials = a.Merge(0, partials)
		}
	}
	c.changePartials(in)
	c.changeSeries(in)
	if c.isEmpty() {
		if found {
			c.emitRow(before, -1)
			c.remove(c.group)
		}
		return
	}
	c.scratch = appendPartials(c.scratch[:0], c.accumulators)
	c.next = state.AppendSized(c.next[:0], c.scratch)
	resultsAt := len(c.next)
	c.next = c.appendResults(c.next)
	c.table.Put(c.ownKey(valueKind, c.group), c.next, found)
	switch after := c.next[resultsAt:]; {
	case !found:
		c.table.Counts.Keys++
		c.closeWindow(&c.step.Prefix, c.group)
		c.watchSpelling(c.group, c.step.Prefix.length(c.group, 0), c.step.Checks, c.exists)
		c.emitRow(after, 1)
	case !bytes.Equal(before, after):
		c.emitRow(before, -1)
		c.emitRow(after, 1)
	}
}

func (c *aggregateChanger) exists(group []byte) (found bool) {
	c.scratch, found = c.table.Get(c.scratch[:0], c.ownKey(valueKind, group))
	return found
}

func (c *aggregateChanger) changePartials(in *changes) {
	for ; in.At(c.group); in.Next() {
		partials := in.Value()
		for _, a := range c.accumulators {
			if in.weight > 0 {
				partials = a.Merge(0, partials)
			} else {
				partials = a.(agg.Subtracter).Subtract(0, partials)
			}
		}
	}
}

// isEmpty reports whether the group's last row has left, and it has none for that.
func (c *aggregateChanger) isEmpty() bool {
	if !c.Retracts {
		return false
	}
	rows, _ := c.accumulators[len(c.accumulators)-1].Result(0) // a count cannot fail
	if rows.Sign() < 0 {
		state.AbortOn(state.ErrNeverAdded)
	}
	return rows.Sign() == 0 && !c.grandTotal
}

func (c *aggregateChanger) openSeries(group []byte, series int) {
	c.set.Open(c.table, append(c.ownKey(seriesKind, group), byte(series)))
}

// changeSeries takes the group's members, and gives each series to its readers.
func (c *aggregateChanger) changeSeries(in *changes) {
	for series, readers := range c.readers {
		c.openSeries(c.group, series)
		check, checked := c.step.SeriesChecks[series]
		for ; in.Under(c.group) && int(in.Key()[len(c.group)]) == series; in.Next() {
			member, change := in.Key()[len(c.group)+1:], in.weight*int64(uvarint(in.Value()))
			if count, rank := c.set.Change(member, change); checked && count == change {
				watchMember(c.table, &c.set, member, rank, count, &c.env.Findings[check])
			}
		}
		c.set.Flush()
		for i := 0; i < len(readers) && c.set.Total() > 0; i++ {
			readers[i].ReadAll(&c.set)
		}
	}
}

func (c *aggregateChanger) appendResults(dst []byte) []byte {
	for i, slot := range c.results {
		v, err := c.accumulators[i].Result(0)
		if err != nil {
			c.env.Fail(fmt.Errorf("%s: %w", c.step.Calls[i].Source, err))
		}
		c.env.Slots[slot] = v
	}
	return c.saveRow(dst, c.results)
}

func (c *aggregateChanger) emitRow(results []byte, weight int64) {
	if c.sink == nil {
		return
	}
	c.Out.Restore(c.group, c.env.Slots)
	decodeInto(c.group[c.step.Prefix.length(c.group, 0):], c.step.Keys, c.env.Slots)
	c.restoreRow(results, c.results)
	c.emit(c.group, weight)
}

func (c *aggregateChanger) remove(group []byte) {
	c.table.Delete(c.ownKey(valueKind, group))
	c.table.Counts.Keys--
	c.forgetSpelling(group, c.step.Prefix.length(group, 0))
}

func (c *aggregateChanger) expire(_ record.Instant, group []byte) {
	if !c.exists(group) {
		return
	}
	c.remove(group)
	for series := range c.readers {
		c.openSeries(group, series)
		c.set.Clear()
	}
}

func (c *aggregateChanger) emitAll(weight int64) {
	for group := range c.groups(nil, valueKind) {
		c.group = append(c.group[:0], group...)
		c.stored, _ = c.table.Get(c.stored[:0], c.ownKey(valueKind, group))
		_, results := state.CutSized(c.stored)
		c.emitRow(results, weight)
	}
}
