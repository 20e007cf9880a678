package ops

import (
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
// A group that follows is part of the head too, unless the records come from a lane.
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
	p.end = int64(len(key))
	if len(value) == 3 {
		p.groupAt, p.groupEnd, p.headEnd = int64(value[0]), int64(value[1]), int64(value[2])
		return p.headEnd > 0
	}
	p.groupAt, value = state.CutCount(value)
	p.groupEnd, value = state.CutCount(value)
	p.headEnd, _ = state.CutCount(value)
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
