package ops

import (
	"encoding/binary"
	"fmt"

	"github.com/riffle/riffle/internal/agg"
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
	Prefix KeyPrefix
	By     []expr.Vector
	// Keys receive the values of By.
	Keys  []record.Slot
	Calls []Call
	// Series are the expressions whose values some calls read.
	Series []expr.Vector
	// Checks has for each of By the check that notes two spellings of one number. SeriesChecks has those of the series that need one.
	Checks       []int
	SeriesChecks map[int]int
	// HoldsStarts is set in sessions if the watermark that the stage passes on must wait for their starts.
	HoldsStarts bool
}

// Route returns what picks the partition of a group's key. It may use scratch.
func (a *Aggregate) Route(key []byte, scratch *[]byte) []byte {
	if a.InSessions() {
		return byValue(key[:len(key)-paneSuffixBytes], 0, scratch)
	}
	return a.Prefix.valueGroup(key, scratch)
}

// NoSeries is the Series of a call that reads none.
const NoSeries = -1

// Call is one aggregate function with its arguments.
type Call struct {
	// Source is the call as the job wrote it.
	Source string
	// Args are evaluated for each row. The row is skipped if any is null.
	Args []expr.Vector
	// Series is the index of the series that the function reads, or NoSeries.
	Series int
	// ByRank is set if all calls that read its series are agg.RankReaders.
	ByRank bool
	// ByPosition is set if its second argument is to be the record's position among its key's, which only a Running knows.
	ByPosition bool
	Result     record.Slot
	New        func() agg.Accumulator
}

func (a *Aggregate) newAccumulators() []agg.Accumulator {
	all := make([]agg.Accumulator, len(a.Calls))
	for i, call := range a.Calls {
		all[i] = call.New()
	}
	return all
}

// appendPartials writes those of the group 0.
func appendPartials(dst []byte, all []agg.Accumulator) []byte {
	for _, c := range all {
		dst = c.Append(dst, 0)
	}
	return dst
}

// emptyPartials returns those of a group with no rows.
func (a *Aggregate) emptyPartials() []byte {
	empty := a.newAccumulators()
	for _, c := range empty {
		c.Grow()
	}
	return appendPartials(nil, empty)
}

// checksBySeries returns for each the checks of its members: one, or none.
func (a *Aggregate) checksBySeries() [][]int {
	checks := make([][]int, len(a.Series))
	for series, check := range a.SeriesChecks {
		checks[series] = []int{check}
	}
	return checks
}

// NewOperator implements Reducer.
func (a *Aggregate) NewOperator(host Host) Operator {
	switch {
	case a.InSessions():
		return &sessions{wholeWindows: newWholeWindows(a, &a.Prefix, host), aggregate: a, open: newOpenSessions(a, host)}
	case a.Prefix.ByPane && len(a.Series) > 0:
		return newSeriesPanes(a, host)
	case a.hasGrandTotal(host):
		return &grandTotal{newWholeWindows(a, &a.Prefix, host), a}
	}
	return byWindow(a, &a.Prefix, host)
}

func (a *Aggregate) hasGrandTotal(host Host) bool {
	return len(a.By) == 0 && !a.Prefix.Windowed() && a.Prefix.Output == record.NoSlot && PartitionOf(nil, host.Partitions) == host.Partition
}

// grandTotal is the Operator for the one group of an aggregate with no key, which has a row even for no records.
type grandTotal struct {
	wholeWindows
	aggregate *Aggregate
}

func (g *grandTotal) Advance(to Frontier, env *expr.Env, emit Emit) error {
	if to.Ends() {
		route := NewRouter(1, g.host.BlockBytes)
		route.To(nil).Add(nil, g.aggregate.emptyPartials())
		if err := g.Add(fromItself, route.Runs()[0]); err != nil {
			return err
		}
	}
	return g.wholeWindows.Advance(to, env, emit)
}

// groupReader merges the entries of one group after another.
type groupReader struct {
	_            state.Padding
	in           *state.Merge
	accumulators []agg.Accumulator
	// group and member are the keys of the current group and of the current value of a series.
	group, member []byte
	scratch       []byte
	// groups and members watch those that are emitted.
	groups, members spellingWatch
	// packed may be nil where entries are by pane.
	packed *packedSeries
	// sliding has the groups' series, if in does not.
	sliding *slidingSeries
	_       state.Padding
}

func (r *groupReader) nextGroup() bool {
	if !r.in.Valid() {
		return false
	}
	r.group = append(r.group[:0], r.in.Key()...)
	for _, c := range r.accumulators {
		c.Reset()
		c.Grow()
	}
	for more := true; more; more = r.in.Valid() && r.in.Repeats() {
		partials := r.in.Value()
		for _, c := range r.accumulators {
			partials = c.Merge(0, partials)
		}
		r.in.Next()
	}
	return true
}

// atPack reports whether the next entry, which must be the group's, is a pack.
func (r *groupReader) atPack() bool { return r.in.Key()[len(r.group)+1] == record.End }

// nextMember returns the count of the next entry's value, which must be a member of the group.
func (r *groupReader) nextMember() (count int64) {
	r.member = append(r.member[:0], r.in.Key()...)
	for more := true; more; more = r.in.Valid() && r.in.Repeats() {
		count += int64(uvarint(r.in.Value()))
		r.in.Next()
	}
	return count
}

// readPacks gives its readers what the next entry starts, which has the key of a pack. It reports whether to go on.
func (r *groupReader) readPacks(readers []agg.Accumulator) bool {
	if _, counts := readers[0].(agg.CountReader); counts {
		for _, reader := range readers {
			reader.(agg.CountReader).ReadCount(int64(uvarint(r.in.Value())))
		}
		r.in.Next()
		return true
	}
	r.readPacked()
	for _, reader := range readers {
		reader.(agg.RankReader).ReadRanked(r.packed)
	}
	return r.packed.err() == nil
}

// readPacked takes the series that the next entry starts, which is a pack.
func (r *groupReader) readPacked() {
	r.packed.reset()
	r.scratch = append(r.scratch[:0], r.in.Key()[:len(r.group)+1]...)
	for r.in.Under(r.scratch) {
		if r.atPack() {
			r.packed.addPack(r.in.Value())
			r.in.Next()
		} else {
			count := r.nextMember()
			r.packed.addMember(r.member[len(r.scratch):], count)
		}
	}
}

// copyGroup writes the current group, merged, under another key.
func (r *groupReader) copyGroup(key []byte, out *state.Writer) {
	r.scratch = appendPartials(r.scratch[:0], r.accumulators)
	out.Add(key, r.scratch)
	var value [binary.MaxVarintLen64]byte
	for r.in.Under(r.group) {
		r.scratch = append(append(r.scratch[:0], key...), r.in.Key()[len(r.group):]...)
		if r.atPack() {
			out.Add(r.scratch, r.in.Value())
			r.in.Next()
		} else {
			out.Add(r.scratch, binary.AppendUvarint(value[:0], uint64(r.nextMember())))
		}
	}
}

func (a *Aggregate) fold(in *state.Merge, out *state.Writer) {
	for r := (groupReader{in: in, accumulators: a.newAccumulators()}); r.nextGroup(); {
		r.copyGroup(r.group, out)
	}
}

func (a *Aggregate) emit(in *state.Merge, buffer *spillBuffer, env *expr.Env, emit Emit) {
	packed := &packedSeries{packs: buffer, members: newSpillBuffer(buffer.memory, buffer.blockBytes)}
	defer packed.members.clear()
	a.emitGroups(&groupReader{in: in, accumulators: a.newAccumulators(), packed: packed, group: state.Scratch(), member: state.Scratch()}, env, emit)
	buffer.err = packed.err()
}

func (a *Aggregate) emitGroups(r *groupReader, env *expr.Env, emit Emit) {
	readers := make([][]agg.Accumulator, len(a.Series))
	for i, c := range r.accumulators {
		if series := a.Calls[i].Series; series != NoSeries {
			readers[series] = append(readers[series], c)
		}
	}
	checks := a.checksBySeries()
	for r.nextGroup() {
		r.members.forget()
		for r.in.Under(r.group) {
			if r.atPack() {
				if !r.readPacks(readers[r.in.Key()[len(r.group)]]) {
					return
				}
				continue
			}
			count := r.nextMember()
			member := r.member[len(r.group):]
			r.members.seeMember(member, checks[member[0]], env)
			for _, reader := range readers[member[0]] {
				reader.Read(member[1:], count)
			}
		}
		if r.in.Err() != nil {
			return
		}
		if r.sliding != nil {
			r.sliding.read(r.group, r.accumulators, env)
		}
		prefix := a.Prefix.length(r.group, 0)
		decodeInto(r.group[prefix:], a.Keys, env.Slots)
		r.groups.seeValues(r.group, prefix, a.Keys, a.Checks, env)
		for i, call := range a.Calls {
			v, err := r.accumulators[i].Result(0)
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
