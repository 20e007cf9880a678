package ops

import (
	"encoding/binary"
	"errors"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
	"github.com/riffle/riffle/internal/wire"
)

// Sequence is the part of a step that takes each key's records in order: how they get there, and how they go on.
//
// An entry's key has a head, which is its place in that order, and then its values. Its value is where the group starts
// and ends, and where the head ends. A side follows the group. By the pace, the head is:
//
//	ByTime     the time plus one, the group, the tie
//	ByArrival  the lane's commit, the tie; the group follows
//	AtEnd      any window, the order or any time, the group, the tie; with neither of those the group follows
//
// So one that starts with an instant is due once its frontier has come that far. An entry with no value is a note to all partitions.
type Sequence struct {
	Pace windows.Pace
	// Prefix starts each group. Out is where the step's rows have it.
	Prefix, Out KeyPrefix
	// Time has no Eval if the records have none. Timed is set if they are in its order.
	Time  expr.Vector
	Timed bool
	Order []Term
	// Origin, if it is set, breaks ties in the place of a row. FromLane is set if that is the place of a record of the input.
	Origin   expr.Eval
	FromLane bool
	// Carried are the values that come through the step, and To their slots after it.
	Carried []expr.Vector
	To      []record.Slot
	// TimeTo and OriginTo receive those of each row. Either may be record.NoSlot.
	TimeTo, OriginTo record.Slot
	// Measures is set if the step goes by lengths of time.
	Measures bool
	// Lag is how far rows may be behind the watermark at which they are emitted. It may be Forever, which a window bounds.
	Lag record.Instant
	// Checks are as in Aggregate.
	Checks []int
}

// Forever is the length of what has no end.
const Forever = record.Latest

// Sequencer is a Reducer with a Sequence. The keys of its rows need not start with their prefix, which it restores itself.
type Sequencer interface {
	Reducer
	Sequenced() *Sequence
}

// Sequenced implements Sequencer.
func (s *Sequence) Sequenced() *Sequence { return s }

// Hold returns the watermark that the step can pass on when it has reached one.
func (s *Sequence) Hold(watermark record.Instant) record.Instant {
	switch {
	case s.Prefix.Windowed() && s.Lag == Forever && s.Pace != windows.AtEnd:
		return s.Prefix.Scheme.OpenSince(watermark)
	case !s.Prefix.Windowed() && (s.Lag == Forever || s.Pace == windows.AtEnd):
		return record.Earliest
	case s.Pace == windows.AtEnd:
		return watermark
	}
	return Shifted(watermark, -s.Lag)
}

// Shifted adds a length to a time, and stops at the bounds of all times.
func Shifted(t, by record.Instant) record.Instant {
	switch {
	case by == Forever || by > 0 && t > record.Latest-by:
		return record.Latest
	case by == -Forever || by < 0 && t < record.Earliest-by:
		return record.Earliest
	}
	return t + by
}

// Stamp gives the entries that a lane has sent the place of its commit in the log, by which they are ordered under windows.ByArrival.
func Stamp(blocks []state.Block, commit wire.Sequence) (stamped []state.Block, err error) {
	stamp := record.AppendInstant(nil, record.Instant(commit))
	stamped = make([]state.Block, len(blocks))
	for i := 0; i < len(blocks) && err == nil; i++ {
		stamped[i], err = blocks[i].Stamped(stamp)
	}
	return stamped, err
}

// noteHead starts the key of a note, and puts it before all records that are due with it.
const noteHead = "\x00\x00\x00\x00\x00\x00\x00\x00\x00"

var errNoTime = errors.New("the record has no time")

// sequenceCombiner is the part of a Combiner that writes the entries of a Sequence.
type sequenceCombiner struct {
	*Sequence
	SortBuffer
	// group and side are for the step to write before it calls begin.
	group []byte
	side  byte
	// values are for those of a row.
	values []record.Value
}

// newCombiner takes whether groups are values, which meet in one partition however they spell their numbers.
func (s *Sequence) newCombiner(byValue bool) sequenceCombiner {
	var scratch []byte
	return sequenceCombiner{Sequence: s, group: state.Scratch(), SortBuffer: newSortBuffer(func(key, value []byte) []byte {
		if byValue {
			return s.Prefix.valueGroup(groupOf(key, value), &scratch)
		}
		return groupOf(key, value)
	})}
}

func groupOf(key, value []byte) []byte {
	from, rest := state.CutCount(value)
	to, _ := state.CutCount(rest)
	return key[from:to]
}

func (c *sequenceCombiner) setGroup(by []expr.Vector, env *expr.Env) {
	c.group = appendGroup(c.Prefix.AppendKey(c.group[:0], env.Slots), by, env)
}

// begin writes an entry up to its values.
func (c *sequenceCombiner) begin(env *expr.Env) {
	var t record.Instant
	if c.Time.Eval != nil {
		v := c.Time.Value(env)
		if v.Kind() != record.Time && c.Timed {
			env.Fail(errNoTime)
		}
		t = v.Instant()
	}
	key := c.key[:0]
	switch {
	case c.Pace == windows.ByTime:
		key = record.AppendInstant(key, t+1)
	case c.Pace == windows.ByArrival && c.FromLane:
		key = append(record.AppendInstant(key, record.Earliest), 1)
	case c.Pace == windows.AtEnd:
		if c.Prefix.Windowed() {
			key = append(key, c.group[:windows.KeyBytes]...)
		}
		key = appendOrder(key, c.Order, env)
		if c.Timed && len(c.Order) == 0 {
			key = record.AppendInstant(key, t)
		}
	}
	var groupAt, headEnd int
	if c.Timed || len(c.Order) > 0 {
		groupAt, key = len(key), append(append(key, c.group...), c.side)
		if c.Timed && len(c.Order) > 0 {
			key = record.AppendInstant(key, t)
		}
		key = c.appendTie(key, env)
		headEnd = len(key)
	} else {
		key = c.appendTie(key, env)
		groupAt, headEnd, key = len(key), len(key), append(append(key, c.group...), c.side)
	}
	if c.Pace != windows.ByTime && c.Time.Eval != nil {
		key = record.AppendInstant(key, t)
	}
	c.key = key
	c.value = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(c.value[:0], uint64(groupAt)), uint64(groupAt+len(c.group))), uint64(headEnd))
}

func (c *sequenceCombiner) appendTie(dst []byte, env *expr.Env) []byte {
	place := env.Place
	switch {
	case c.Origin != nil:
		return append(append(dst, c.Origin(env).Str()...), record.End)
	case c.FromLane:
		// A record's place is its part, its message and its number there, which have few digits.
		dst = appendCount(dst, int64(binary.BigEndian.Uint16(place)))
		dst = appendCount(appendCount(dst, int64(binary.BigEndian.Uint64(place[2:]))), int64(binary.BigEndian.Uint32(place[10:])))
	default:
		dst = append(dst, place...)
	}
	return appendCount(dst, env.Rows.Count-1)
}

// pushValues ends the entry with the carried values, and some more.
func (c *sequenceCombiner) pushValues(more []expr.Vector, env *expr.Env) {
	if len(c.values) == 0 {
		c.values = state.Apart[record.Value](len(c.Carried) + len(more))[:len(c.Carried)+len(more)]
	}
	fillValues(c.values, c.Carried, env)
	fillValues(c.values[len(c.Carried):], more, env)
	c.key = record.AppendCompact(c.key, c.values)
	c.push(env)
}

// fillValues is quicker than a Value for each, which would be copied twice.
func fillValues(dst []record.Value, vectors []expr.Vector, env *expr.Env) {
	for i := range vectors {
		if v := &vectors[i]; v.Passes == expr.AllValues {
			dst[i] = env.Slots[v.Slot]
		} else {
			dst[i] = v.Eval(env)
		}
	}
}

// flushWithNotes is Flush, after some notes have been added to the entries.
func (c *sequenceCombiner) flushWithNotes(route *Router) {
	c.drain(func(key, value []byte) {
		if len(value) > 0 {
			route.To(c.Group(key, value)).Add(key, value)
			return
		}
		for _, out := range route.All() {
			out.Add(key, nil)
		}
	})
}

// sequenced is a record as a step takes it. Its parts are valid until the next.
type sequenced struct {
	head, group, tie, values []byte
	side                     byte
	time                     record.Instant
}

// entryParts has the places in an entry's key that its value tells of, and the key's length. A note has no headEnd.
type entryParts struct{ groupAt, groupEnd, headEnd, end int64 }

// read reports whether the entry is a record.
func (p *entryParts) read(key, value []byte) bool {
	p.groupAt, value = state.CutCount(value)
	p.groupEnd, value = state.CutCount(value)
	p.headEnd, _ = state.CutCount(value)
	p.end = int64(len(key))
	return p.headEnd > 0
}

func (s *Sequence) cut(key []byte, p *entryParts, r *sequenced) {
	groupAt, groupEnd, headEnd := p.groupAt, p.groupEnd, p.headEnd
	r.head, r.group, r.side = key[:headEnd], key[groupAt:groupEnd], key[groupEnd]
	r.tie, r.values = key[min(groupEnd+1, headEnd):headEnd], key[max(groupEnd+1, headEnd):]
	if s.Timed && len(s.Order) > 0 {
		// Ties of the order go by the time first.
		r.tie = r.tie[record.InstantBytes:]
	}
	if s.Pace == windows.ByTime {
		r.time = record.ReadInstant(key) - 1
	} else if s.Time.Eval != nil {
		r.time, r.values = record.ReadInstant(r.values), r.values[record.InstantBytes:]
	}
}
