package ops

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// TimedJoin pairs the records of two inputs by their keys and their times. Its Sequence has the meeting place as the group.
// After its head, an entry has the record's key as it was, unless that is plainly its meeting place, and its fields. A note names a field.
type TimedJoin struct {
	Sequence
	// Join has all that a join with no times has too.
	Join Join
	// From and To bound the right's time less the left's. They may be -Forever and Forever.
	From, To record.Instant
	// AsOf pairs a left record with the latest right one alone.
	AsOf bool
	// Columns is nil if the fields are encoded with their names. A join with a Where has none.
	Columns *JoinColumns
}

type timedJoinCombiner struct {
	sequenceCombiner
	step    *TimedJoin
	spelled []byte
	// Of the notes of all fields so far, sent have been flushed.
	fieldNotes
	sent int
	// pushed has a bit for each of the Columns that a pushed record has had, and present for each that has been noted.
	pushed, present uint64
	// items is set if entries are those of TimedJoin.sendsItems. item is where one is built.
	items bool
	item  []byte
}

// NewCombiner implements Reducer.
func (j *TimedJoin) NewCombiner() Combiner {
	values := 0
	if j.Columns != nil {
		values = len(j.Columns.Values)
	}
	c := &timedJoinCombiner{sequenceCombiner: j.newCombiner(values), step: j, spelled: state.Scratch()}
	c.side = byte(j.Join.Side)
	return c
}

func (c *timedJoinCombiner) Push(env *expr.Env) { c.add(env, len(c.values)) }

// PushAll implements BulkSink.
func (c *timedJoinCombiner) PushAll(e *Env) {
	if c.step.Columns == nil {
		RowByRow(Exit(0))(e)
		return
	}
	count := c.step.Columns.countIn(e.Bulk.Rows)
	for _, i := range e.Bulk.Kept {
		e.Seek(i, 1)
		c.add(&e.Env, count)
	}
}

// setKey leaves spelled empty if the key is plainly its own meeting place.
func (c *timedJoinCombiner) setKey(env *expr.Env) {
	c.group, c.spelled = c.Prefix.AppendKey(c.group[:0], env.Slots), c.spelled[:0]
	plain := len(c.group) == 0
	for _, part := range c.step.Join.Key {
		v := part(env)
		if plain && spellsNothingElse(v) {
			c.group = record.Append(c.group, v)
			continue
		}
		if plain {
			c.spelled, plain = append(c.spelled, c.group...), false
		}
		c.group, c.spelled = appendKeyPart(c.group, c.spelled, v)
	}
}

// add takes a row that has no other values of the Columns than so many of the first.
func (c *timedJoinCombiner) add(env *expr.Env, count int) {
	j := c.step
	c.setKey(env)
	c.begin(env)
	c.key = state.AppendSized(c.key, c.spelled)
	if j.Columns != nil {
		fields := j.Columns.gather(c.values, count, env)
		c.key, c.pushed = record.AppendCompact(c.key, c.values[:bits.Len64(fields)]), c.pushed|fields
	} else if j.Join.Side == Left || j.Join.readsRight() {
		start := len(c.key)
		c.key = j.Join.From.AppendObject(c.key, env.Slots)
		c.key = append(c.key[:start], c.key[start+1:len(c.key)-1]...)
	}
	if c.items {
		c.key, c.item = appendItem(append(append(c.item[:0], c.group...), c.side), c.key, c.value), c.key
		c.value = binary.AppendUvarint(c.value[:0], uint64(len(c.group)))
	}
	c.push(env)
}

func (c *timedJoinCombiner) Discard() {
	c.pushed = 0
	c.SortBuffer.Discard()
}

func (c *timedJoinCombiner) Apply() {
	switch j := c.step; {
	case !j.Join.readsRight() || j.Join.Fields.Known[j.Join.Side] != nil:
	case j.Columns != nil:
		for unnoted := c.pushed &^ c.present; unnoted != 0; unnoted &= unnoted - 1 {
			i := bits.TrailingZeros64(unnoted)
			c.noted.Add(fieldKey(nil, []byte(noteHead), j.Join.Side, i, j.Columns.Names[j.Join.Side][i]))
		}
		c.present |= c.pushed
	default:
		var r sequenced
		var parts entryParts
		for _, ref := range c.Entries.Refs()[c.applied:] {
			key, value := c.Entries.At(ref)
			parts.read(key, value)
			c.cut(key, &parts, &r)
			_, fields := state.CutSized(r.values)
			c.noteFields([]byte(noteHead), j.Join.Side, fields)
		}
	}
	c.SortBuffer.Apply()
}

func (c *timedJoinCombiner) Bytes() int { return c.SortBuffer.Bytes() + c.noted.Bytes() }

func (c *timedJoinCombiner) Flush(route *Router) {
	for ; c.sent < c.noted.Len(); c.sent++ {
		c.Entries.Add(c.noteAt(c.sent), nil)
	}
	const mostRememberedBytes = 16 << 10
	if c.counting || c.noted.Bytes() > mostRememberedBytes {
		c.forgetNotes()
		c.sent = 0
	}
	if !c.items {
		c.sequenceCombiner.Flush(route)
		return
	}
	c.drain(func(key, value []byte) {
		if len(value) > 0 {
			route.To(key[:uvarint(value)]).Add(key, value)
			return
		}
		route.Broadcast(key)
	})
}

// sideRecord is a record of one side, as it is kept.
type sideRecord struct {
	sequenced
	matched bool
	// key is as it was. bound is that of the right records which a left one has been paired with, or empty.
	key, bound, fields []byte
}

func (r *sideRecord) append(dst []byte, mayStandAlone bool) []byte {
	dst = append(record.AppendInstant(dst, r.time), 0)
	if r.matched {
		dst[len(dst)-1] = 1
	}
	var head []byte
	if mayStandAlone {
		head = r.head
	}
	dst = binary.AppendUvarint(state.AppendSized(dst, head), uint64(min(len(r.tie), len(head))))
	key := r.key
	if bytes.Equal(key, r.group) {
		key = nil
	}
	return state.AppendSized(state.AppendSized(state.AppendSized(dst, key), r.bound), r.fields)
}

func (r *sideRecord) cut(src, group []byte, side Side) (rest []byte) {
	r.group, r.side, r.time, r.matched = group, byte(side), record.ReadInstant(src), src[record.InstantBytes] == 1
	r.head, rest = state.CutSized(src[record.InstantBytes+1:])
	tieBytes, rest := state.CutCount(rest)
	r.tie = r.head[len(r.head)-int(tieBytes):]
	if r.key, rest = state.CutSized(rest); len(r.key) == 0 {
		r.key = group
	}
	r.bound, rest = state.CutSized(rest)
	r.fields, rest = state.CutSized(rest)
	return rest
}

// timedJoiner is what the two kinds of TimedJoin share: how a row is made.
type timedJoiner struct {
	*keyedOperator
	step    *TimedJoin
	join    *Join
	rows    pairRows
	columns columnSlots
	fields  seenFields
	head    []byte
}

// NewOperator implements Reducer.
func (j *TimedJoin) NewOperator(host Host) Operator { return j.newJoiner(host).keyedOperator }

func (j *TimedJoin) newJoiner(host Host) *timedJoiner {
	o := j.newOperator(host)
	t := &timedJoiner{keyedOperator: o, step: j, join: &j.Join, rows: pairRows{row: state.Scratch(), right: state.Scratch()}}
	o.finish = func() { t.naming() }
	o.note, o.timersEmit = t.noteField, j.Join.Type.KeepsUnmatched(Left) && !j.AsOf || j.Join.Type.KeepsUnmatched(Right)
	if j.AsOf {
		const usualBytes = 32
		o.step, o.table.UsualBytes = &asOfJoiner{timedJoiner: t}, usualBytes
	} else {
		o.step = &intervalJoiner{timedJoiner: t}
	}
	return t
}

func (t *timedJoiner) noteField(note []byte) { t.fields.add(t.table, note[1:]) }

// read takes a record that has come, and reports whether its key can match any. One that cannot has been dealt with.
func (t *timedJoiner) read(in *sequenced, r *sideRecord) (mayMatch bool) {
	// To copy it whole would wait for the stores that have just made it.
	r.head, r.group, r.tie, r.side, r.time = in.head, in.group, in.tie, in.side, in.time
	if r.key, r.fields = state.CutSized(in.values); len(r.key) == 0 {
		r.key = in.group
		return true
	}
	if matchesItself(r.key) {
		return true
	}
	t.sendUnmatched(r)
	return false
}

func (t *timedJoiner) naming() *naming {
	if t.fields.update(t.table, &t.join.Fields) && t.step.Columns != nil {
		t.columns.findSlots(t.step.Columns, &t.fields.current)
	}
	return &t.fields.current
}

// holds reports whether a pair is a match. If the condition fails, a rejected row stands for the pair, in the place of r.
func (t *timedJoiner) holds(left, right *sideRecord, r *sequenced) (match, rejected bool) {
	if t.join.Where == nil {
		return true, false
	}
	t.Out.Restore(r.group, t.env.Slots)
	match, rejected = t.rows.holds(t.join, t.env, left.fields, t.rows.renamed(t.naming(), right.fields)), t.env.Err() != nil
	if rejected {
		t.sendPair(left, right, r)
	}
	return match, rejected
}

// sendPair emits the row of two records, of which one may be nil, in the place of r.
func (t *timedJoiner) sendPair(left, right *sideRecord, r *sequenced) {
	if t.emit != nil {
		t.fill(left, right)
	}
	t.partner = nil
	switch {
	case !t.byContent || left == nil || right == nil || t.step.AsOf:
	case r == &right.sequenced:
		t.partner = left.head
	case t.join.Type.Pairs():
		t.partner = right.head
	}
	t.send(r)
}

func (t *timedJoiner) fill(left, right *sideRecord) {
	var sides [2][]byte
	if left != nil {
		sides[Left] = left.fields
	}
	if right != nil {
		sides[Right] = right.fields
	}
	naming := t.naming()
	if t.step.Columns != nil {
		t.columns.fill(t.env.Slots, &sides)
		return
	}
	if left == nil {
		sides[Left] = naming.nulls[Left]
	}
	switch {
	case !t.join.Type.Pairs():
		sides[Right] = nil
	case right == nil:
		sides[Right] = naming.nulls[Right]
	default:
		sides[Right] = t.rows.renamed(naming, right.fields)
	}
	t.rows.fill(t.join, naming, t.env, sides[Left], sides[Right])
}

// sendUnmatched emits a record that has no match, if the join keeps such.
func (t *timedJoiner) sendUnmatched(r *sideRecord) {
	t.unmatched = true
	switch side := Side(r.side); {
	case !t.join.Type.KeepsUnmatched(side):
	case side == Right:
		t.sendPair(nil, r, &r.sequenced)
	default:
		t.sendPair(r, nil, &r.sequenced)
	}
	t.unmatched = false
}

// release takes a record that was kept, and can match no more. Unless the watermark has been held for it, its row can no longer
// have the place of its record. It then comes now or, if no watermark has released it, last.
func (t *timedJoiner) release(r *sideRecord, unbounded bool) {
	if r.matched || !t.join.Type.KeepsUnmatched(Side(r.side)) {
		return
	}
	switch {
	case t.Lag == Forever && t.Pace != windows.ByArrival:
	case unbounded && !t.Prefix.Windowed() || t.Pace == windows.ByArrival && t.to.Ends():
		t.head = append(record.AppendInstant(t.head[:0], record.Latest), r.head...)
		r.head = t.head
	case t.Pace == windows.ByArrival:
		t.head = append(append(record.AppendInstant(t.head[:0], record.Instant(t.to.Arrival)), 0xFF), r.head...)
		r.head = t.head
	}
	t.sendUnmatched(r)
}
