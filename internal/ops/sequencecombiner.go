package ops

import (
	"encoding/binary"
	"errors"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

var errNoTime = errors.New("the record has no time")

// sequenceCombiner is the part of a Combiner that writes the entries of a Sequence.
type sequenceCombiner struct {
	*Sequence
	SortBuffer
	// group and side are for the step to write before it calls begin.
	group []byte
	side  byte
	// respelled is set once setGroup may have met a number that is not in its shortest spelling. All spellings must meet in one partition.
	respelled bool
	// message is the start of the last record's place, and messageTie what that gives its tie.
	message    [messagePlaceBytes]byte
	messageTie []byte
	// values are for those of a row.
	values []record.Value
}

// A record's place is its part and its message, which take so many bytes, and its number there.
const messagePlaceBytes = 10

// newCombiner takes how many values an entry has.
func (s *Sequence) newCombiner(values int) sequenceCombiner {
	return sequenceCombiner{Sequence: s, SortBuffer: newSortBuffer(nil), group: state.Scratch(), messageTie: state.Scratch(),
		values: state.Apart[record.Value](values)[:values]}
}

// setGroup reports whether one of the values is null.
func (c *sequenceCombiner) setGroup(by []expr.Vector, env *expr.Env) (hasNull bool) {
	group := c.Prefix.AppendKey(c.group[:0], env.Slots)
	for i := range by {
		v := by[i].Value(env)
		if v.Kind() == record.Text {
			group = record.AppendName(group, v.Str())
			continue
		}
		group, hasNull = record.AppendKey(group, v), hasNull || v.IsNull()
		c.respelled = c.respelled || v.Kind() >= record.List || v.IsNumber() && !v.IsShortest()
	}
	c.group = group
	return hasNull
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
		if !c.FromLane {
			// The rows of two steps may have the same places.
			headEnd = len(key)
		}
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
		if message := (*[messagePlaceBytes]byte)(place); *message != c.message || len(c.messageTie) == 0 {
			// These have few digits.
			c.message = *message
			c.messageTie = appendCount(appendCount(c.messageTie[:0], int64(binary.BigEndian.Uint16(place))), int64(binary.BigEndian.Uint64(place[2:])))
		}
		dst = appendCount(append(dst, c.messageTie...), int64(binary.BigEndian.Uint32(place[messagePlaceBytes:])))
	default:
		dst = append(dst, place...)
	}
	return appendCount(dst, env.Rows.Count-1)
}

// pushCarried ends the entry with the carried values.
func (c *sequenceCombiner) pushCarried(env *expr.Env) {
	fillValues(c.values, c.Carried, env)
	c.pushValues(env)
}

// pushValues ends the entry with c.values.
func (c *sequenceCombiner) pushValues(env *expr.Env) {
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

// Flush implements Combiner. It sends a note to all partitions.
func (c *sequenceCombiner) Flush(route *Router) {
	var scratch []byte
	c.drain(func(key, value []byte) {
		var parts entryParts
		if !parts.read(key, value) {
			route.Broadcast(key)
			return
		}
		group := key[parts.groupAt:parts.groupEnd]
		if c.respelled {
			group = c.Prefix.valueGroup(group, &scratch)
		}
		route.To(group).Add(key, value)
	})
}
