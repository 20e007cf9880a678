package reducers

import (
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// MaxSeries is how many distinct expressions one step may take exact quantiles, sets or lists of.
const MaxSeries = 256

// Aggregate makes a row for each group.
//
// A group has one entry, whose key is the group and whose value is its partials. Aggregates that
// need every value, such as median, read a series: an entry for each distinct value, keyed by the
// group, the series and the value, with its count. So a huge group merges and spills like many small ones.
type Aggregate struct {
	Within Within
	By     []expr.Eval
	// Keys receive the values of By.
	Keys  []record.Slot
	Calls []Call
	// Series are the expressions whose values some calls read.
	Series []expr.Eval
}

// Call is one aggregate function with its arguments.
type Call struct {
	// Source is the call as the job wrote it.
	Source string
	// Args are evaluated for each row. The row is skipped if any is null.
	Args []expr.Eval
	// Series is the index of the series that the function reads, if it reads one.
	Series   int
	Result   record.Slot
	newCells func() cells
}

// cells holds one aggregate's partials, for groups numbered from 0.
type cells interface {
	// grow adds a group with no values.
	grow()
	// add takes a call's argument, and its second if it has one.
	add(group int, v, second record.Value)
	// fetch brings some groups' partials into the processor's cache.
	fetch(groups []uint32)
	append(dst []byte, group int) []byte
	// merge adds the partial that src starts with, and returns the rest.
	merge(group int, src []byte) []byte
	result(group int) (record.Value, error)
	reset()
	bytes() int
}

// bulkCells is cells for one argument that add a column of them in one quick loop.
type bulkCells interface {
	addAll(groups []uint32, args []record.Value)
}

// seriesReader is cells for one group that also see a series, in order, after their partials.
type seriesReader interface {
	read(encoded []byte, count int64)
}

func (a *Aggregate) newCells() []cells {
	all := make([]cells, len(a.Calls))
	for i, call := range a.Calls {
		all[i] = call.newCells()
	}
	return all
}

func appendPartials(dst []byte, all []cells, group int) []byte {
	for _, c := range all {
		dst = c.append(dst, group)
	}
	return dst
}

// Seed returns the entry to add at the end of a batch, so that there is a row even for no records.
// Its key is empty.
func (a *Aggregate) Seed() (value []byte, wanted bool) {
	all := a.newCells()
	for _, c := range all {
		c.grow()
	}
	return appendPartials(nil, all, 0), len(a.By) == 0 && !a.Within.Windowed() && a.Within.Output == record.NoSlot
}

// groupReader merges the entries of one group after another.
type groupReader struct {
	in    *state.Merge
	cells []cells
	// group and member are the keys of the current group and of the current value of a series.
	group, member []byte
	scratch       []byte
}

func (r *groupReader) nextGroup() bool {
	if !r.in.Valid() {
		return false
	}
	r.group = append(r.group[:0], r.in.Key()...)
	for _, c := range r.cells {
		c.reset()
		c.grow()
	}
	for ; r.in.At(r.group); r.in.Next() {
		partials := r.in.Value()
		for _, c := range r.cells {
			partials = c.merge(0, partials)
		}
	}
	return true
}

// nextMember returns the count of the group's next value, or 0 after its last.
func (r *groupReader) nextMember() (count int64) {
	if !r.in.Under(r.group) {
		return 0
	}
	for r.member = append(r.member[:0], r.in.Key()...); r.in.At(r.member); r.in.Next() {
		count += int64(uvarint(r.in.Value()))
	}
	return count
}

// copyGroup writes the current group, merged, under another key.
func (r *groupReader) copyGroup(key []byte, out *state.Writer) {
	r.scratch = appendPartials(r.scratch[:0], r.cells, 0)
	out.Add(key, r.scratch)
	var value [binary.MaxVarintLen64]byte
	for count := r.nextMember(); count > 0; count = r.nextMember() {
		r.scratch = append(append(r.scratch[:0], key...), r.member[len(r.group):]...)
		out.Add(r.scratch, binary.AppendUvarint(value[:0], uint64(count)))
	}
}

// Fold implements Reducer.
func (a *Aggregate) Fold(in *state.Merge, out *state.Writer) {
	for r := (groupReader{in: in, cells: a.newCells()}); r.nextGroup(); {
		r.copyGroup(r.group, out)
	}
}

// Emit implements Reducer.
func (a *Aggregate) Emit(in *state.Merge, _ *Shelf, env *expr.Env, emit func(key []byte) bool) {
	a.emit(&groupReader{in: in, cells: a.newCells()}, env, emit)
}

func (a *Aggregate) emit(r *groupReader, env *expr.Env, emit func(key []byte) bool) {
	readers := make([][]seriesReader, len(a.Series))
	for i, c := range r.cells {
		if reader, ok := c.(seriesReader); ok {
			readers[a.Calls[i].Series] = append(readers[a.Calls[i].Series], reader)
		}
	}
	for r.nextGroup() {
		for count := r.nextMember(); count > 0; count = r.nextMember() {
			for _, reader := range readers[r.member[len(r.group)]] {
				reader.read(r.member[len(r.group)+1:], count)
			}
		}
		if r.in.Err() != nil {
			return
		}
		decodeInto(r.group[a.Within.prefix(r.group, 0):], a.Keys, env.Slots)
		for i, call := range a.Calls {
			v, err := r.cells[i].result(0)
			if err != nil {
				env.Fail(fmt.Errorf("%s: %w", call.Source, err))
			}
			env.Slots[call.Result] = v
		}
		if !emit(r.group) {
			return
		}
	}
}
