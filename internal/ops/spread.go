package ops

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/riffle/riffle/internal/agg"
	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// Spread is the first of two stages of an Aggregate with no window. It partitions the members that
// are only counted by their values too, so that every partition counts some of a large group's.
//
// Its entries are the Aggregate's. It emits them in the slots Key and Value, with a count in place
// of such members. That has the key of a pack.
type Spread struct {
	*Aggregate
	Key, Value record.Slot
}

// Final is the second stage: the Aggregate, with a combiner that takes what a Spread emits.
type Final Spread

// NewCombiner implements Reducer.
func (s *Spread) NewCombiner() Combiner {
	c := s.newCombiner()
	whole := c.newWriter
	c.newWriter = func(route *Router) groupWriter {
		// Two partitions share several groups well enough that spreading them costs more than it gains. All senders must agree on this.
		if len(s.By) > 0 && route.Partitions() <= 2 {
			return whole(route)
		}
		return &spreadingWriter{Aggregate: s.Aggregate, route: route, counted: s.onlyCounted(), empty: s.emptyPartials(),
			lastGroups: make([]int, route.Partitions()), key: state.Scratch(), scratch: state.Scratch()}
	}
	return c
}

// onlyCounted says of each series whether only the number of its members is read.
func (a *Aggregate) onlyCounted() []bool {
	counted := slices.Repeat([]bool{true}, len(a.Series))
	for _, call := range a.Calls {
		if _, counts := call.New().(agg.CountReader); call.Series != NoSeries && !counts {
			counted[call.Series] = false
		}
	}
	return counted
}

// spreadingWriter gives a group an entry in each partition that gets any of its members. The first of those has its partials.
type spreadingWriter struct {
	_ state.Padding
	*Aggregate
	route   *Router
	counted []bool
	empty   []byte

	// groups counts them, and lastGroups has for each partition the count at the last that it got.
	groups     int
	lastGroups []int
	// These are of the group at hand, which key starts with. unsent is set until a partition has its partials.
	key, partials []byte
	groupBytes    int
	hash          uint64
	unsent        bool
	scratch       []byte
	_             state.Padding
}

func (w *spreadingWriter) group(key, partials []byte) {
	w.finish()
	w.key, w.partials = append(w.key[:0], key...), append(w.partials[:0], partials...)
	w.groups, w.groupBytes, w.hash, w.unsent = w.groups+1, len(key), xxhash.Sum64(key), true
}

func (w *spreadingWriter) member(own, value []byte) {
	hash := w.hash
	if w.counted[own[0]] {
		hash += xxhash.Sum64(byValue(own, 1, &w.scratch))
	}
	w.key = append(w.key[:w.groupBytes], own...)
	w.open(hash).Add(w.key, value)
}

// open returns the writer of a partition, which then has an entry for the group.
func (w *spreadingWriter) open(hash uint64) *state.Writer {
	partition := int(hash % uint64(len(w.lastGroups)))
	out := w.route.writer(partition)
	if w.lastGroups[partition] != w.groups {
		partials := w.empty
		if w.unsent {
			partials = w.partials
		}
		out.Add(w.key[:w.groupBytes], partials)
		w.lastGroups[partition], w.unsent = w.groups, false
	}
	return out
}

func (w *spreadingWriter) finish() {
	if w.unsent {
		w.open(w.hash)
	}
}

// NewOperator implements Reducer.
func (s *Spread) NewOperator(host Host) Operator { return byWindow(s, &s.Prefix, host) }

func (s *Spread) emit(in *state.Merge, _ *spillBuffer, env *expr.Env, emit Emit) {
	r := &groupReader{in: in, accumulators: s.newAccumulators(), group: state.Scratch(), member: state.Scratch()}
	counted, checks := s.onlyCounted(), s.checksBySeries()
	send := func(key, value []byte) bool {
		env.Slots[s.Key], env.Slots[s.Value] = record.TextOf(record.Borrow(key)), record.TextOf(record.Borrow(value))
		return in.Err() == nil && emit(key)
	}
	for going := true; going && r.nextGroup(); {
		r.scratch = appendPartials(r.scratch[:0], r.accumulators)
		r.members.forget()
		for going = send(r.group, r.scratch); going && in.Under(r.group); {
			var count int64
			switch series := in.Key()[len(r.group)]; {
			case counted[series]:
				count = r.countMembers(checks[series], env)
			case r.atPack():
				going = send(in.Key(), in.Value())
				in.Next()
				continue
			default:
				count = r.nextMember()
			}
			r.scratch = binary.AppendUvarint(r.scratch[:0], uint64(count))
			going = send(r.member, r.scratch)
		}
	}
}

// countMembers takes the series that the next entry starts, and leaves member as the key of its count.
func (r *groupReader) countMembers(checks []int, env *expr.Env) (count int64) {
	r.member = append(r.member[:0], r.in.Key()[:len(r.group)+1]...)
	for ; r.in.Under(r.member); r.in.Next() {
		if !r.in.Repeats() {
			count++
			r.members.seeMember(r.in.Key()[len(r.group):], checks, env)
		}
	}
	r.member = append(r.member, record.End)
	return count
}

type finalCombiner struct {
	*Final
	SortBuffer
}

// NewCombiner implements Reducer.
func (f *Final) NewCombiner() Combiner { return &finalCombiner{f, newSortBuffer(nil)} }

// Push counts nothing towards the limit on a row's size, as an entry must not be rejected.
func (c *finalCombiner) Push(env *expr.Env) {
	c.key, c.value = append(c.key[:0], env.Slots[c.Key].Str()...), append(c.value[:0], env.Slots[c.Value].Str()...)
	c.Entries.Add(c.key, c.value)
	env.NotePushed(0, c.pushedBytes())
}

// Bytes counts the entries several times over, as nothing is gained by keeping many.
func (c *finalCombiner) Bytes() int {
	const weight = 8
	return weight * c.SortBuffer.Bytes()
}

func (c *finalCombiner) Flush(route *Router) {
	var group, scratch []byte
	var out *state.Writer
	c.drain(func(key, value []byte) {
		if out == nil || !bytes.HasPrefix(key, group) {
			group = key[:c.Prefix.length(key, len(c.By))]
			out = route.To(c.Route(group, &scratch))
			// A run must start each group with its entry, which the last flush may have had.
			if len(group) < len(key) {
				out.Add(group, c.emptyPartials())
			}
		}
		out.Add(key, value)
	})
}
