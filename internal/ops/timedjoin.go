package ops

import (
	"encoding/binary"

	"github.com/riffle/riffle/internal/expr"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// TimedJoin pairs the records of two inputs by their keys and their times. Its Sequence has the meeting place as the group.
// After its head, an entry has the record's key as it was, and its encoded fields. A note names a field.
type TimedJoin struct {
	Sequence
	// Join has all that a join with no times has too.
	Join Join
	// From and To bound the right's time less the left's. They may be -Forever and Forever.
	From, To record.Instant
	// AsOf pairs a left record with the latest right one alone.
	AsOf bool
	// If Narrowed is set, Fields has all that is sent of this side's records, under Names.
	Narrowed bool
	Fields   []expr.Vector
	Names    []string
}

type timedJoinCombiner struct {
	sequenceCombiner
	step    *TimedJoin
	spelled []byte
	// noted has the notes of all fields so far, of which sent have been flushed. names are those of the last record.
	noted state.Index
	sent  int
	names []byte
}

// NewCombiner implements Reducer.
func (j *TimedJoin) NewCombiner() Combiner {
	c := &timedJoinCombiner{sequenceCombiner: j.newCombiner(false), step: j, spelled: state.Scratch()}
	c.side = byte(j.Join.Side)
	return c
}

func (c *timedJoinCombiner) Push(env *expr.Env) {
	j := c.step
	c.group, c.spelled = appendKeyParts(c.Prefix.AppendKey(c.group[:0], env.Slots), c.spelled[:0], j.Join.Key, env)
	c.begin(env)
	c.key = state.AppendSized(c.key, c.spelled)
	switch {
	case j.Join.Side == Right && !j.Join.readsRight():
	case !j.Narrowed:
		start := len(c.key)
		c.key = j.Join.From.AppendObject(c.key, env.Slots)
		c.key = append(c.key[:start], c.key[start+1:len(c.key)-1]...)
	default:
		for i := range j.Fields {
			if v := j.Fields[i].Value(env); !v.Missing() {
				c.key = record.AppendField(c.key, j.Names[i], v)
			}
		}
	}
	c.push(env)
}

func (c *timedJoinCombiner) Apply() {
	if j := c.step; j.Join.readsRight() && (j.Narrowed || !j.Join.From.Closed()) {
		var r sequenced
		for _, ref := range c.Entries.Refs()[c.applied:] {
			key, value := c.Entries.At(ref)
			c.cut(key, value, &r)
			_, fields := state.CutSized(r.values)
			c.noteFields(record.Borrow(fields))
		}
	}
	c.SortBuffer.Apply()
}

func (c *timedJoinCombiner) noteFields(fields string) {
	if record.HasNames(fields, record.Borrow(c.names)) {
		return
	}
	c.names = c.names[:0]
	position := 0
	for name := range record.ObjectOf(fields).Fields() {
		c.names, c.key = record.AppendName(c.names, name), fieldKey(c.key[:0], []byte(noteHead), c.step.Join.Side, position, name)
		c.noted.Add(c.key)
		position++
	}
}

func (c *timedJoinCombiner) Bytes() int { return c.SortBuffer.Bytes() + c.noted.Bytes() }

func (c *timedJoinCombiner) Flush(route *Router) {
	for ; c.sent < c.noted.Len(); c.sent++ {
		c.Entries.Add(c.noted.Key(c.sent), nil)
	}
	const mostRememberedBytes = 16 << 10
	if c.noted.Bytes() > mostRememberedBytes {
		c.noted.Reset()
		c.sent = 0
	}
	c.flushWithNotes(route)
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
	return state.AppendSized(state.AppendSized(state.AppendSized(dst, r.key), r.bound), r.fields)
}

func (r *sideRecord) cut(src, group []byte, side Side) (rest []byte) {
	r.group, r.side, r.time, r.matched = group, byte(side), record.ReadInstant(src), src[record.InstantBytes] == 1
	r.head, rest = state.CutSized(src[record.InstantBytes+1:])
	tieBytes, rest := state.CutCount(rest)
	r.tie = r.head[len(r.head)-int(tieBytes):]
	r.key, rest = state.CutSized(rest)
	r.bound, rest = state.CutSized(rest)
	r.fields, rest = state.CutSized(rest)
	return rest
}

// timedJoiner is what the two kinds of TimedJoin share: how a row is made.
type timedJoiner struct {
	*keyedOperator
	step   *TimedJoin
	join   *Join
	rows   pairRows
	fields seenFields
	head   []byte
}

// NewOperator implements Reducer.
func (j *TimedJoin) NewOperator(host Host) Operator {
	o := j.newOperator(host)
	t := &timedJoiner{keyedOperator: o, step: j, join: &j.Join, rows: pairRows{row: state.Scratch(), right: state.Scratch()}}
	o.finish = func() { t.naming() }
	o.note, o.timersEmit = t.noteField, j.Join.Type.KeepsUnmatched(Left) && !j.AsOf || j.Join.Type.KeepsUnmatched(Right)
	if j.AsOf {
		o.step = &asOfJoiner{timedJoiner: t}
	} else {
		o.step = &intervalJoiner{timedJoiner: t}
	}
	return o
}

func (t *timedJoiner) noteField(note []byte) { t.fields.add(t.table, note[1:]) }

// read returns a record that has come, and whether its key can match any. One that cannot has been dealt with.
func (t *timedJoiner) read(in *sequenced) (r sideRecord, mayMatch bool) {
	r.sequenced = *in
	r.key, r.fields = state.CutSized(in.values)
	if !hasNull(r.key) {
		return r, true
	}
	t.sendUnmatched(&r)
	return r, false
}

// hasNull is the opposite of matchesItself, and quicker for the usual keys.
func hasNull(key []byte) bool {
	if kind := record.KindAt(key); (kind == record.Text || kind == record.Number) && record.Skip(record.Borrow(key)) == "" {
		return false
	}
	return !matchesItself(key)
}

func (t *timedJoiner) naming() *naming { return t.fields.naming(t.table, &t.join.Fields) }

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

// sendPair emits the row of two records, in the place of r.
func (t *timedJoiner) sendPair(left, right *sideRecord, r *sequenced) {
	if t.emit == nil || !t.join.Type.Pairs() {
		t.sendFields(left.fields, nil, r)
		return
	}
	t.sendFields(left.fields, t.rows.renamed(t.naming(), right.fields), r)
}

func (t *timedJoiner) sendFields(left, right []byte, r *sequenced) {
	if t.emit != nil {
		t.rows.fill(t.join, t.naming(), t.env, left, right)
	}
	t.send(r)
}

// sendUnmatched emits a record that has no match, if the join keeps such.
func (t *timedJoiner) sendUnmatched(r *sideRecord) {
	switch side := Side(r.side); {
	case !t.join.Type.KeepsUnmatched(side):
	case side == Right:
		t.sendFields(t.naming().nulls[Left], t.rows.renamed(t.naming(), r.fields), &r.sequenced)
	case t.join.Type.Pairs():
		t.sendFields(r.fields, t.naming().nulls[Right], &r.sequenced)
	default:
		t.sendFields(r.fields, nil, &r.sequenced)
	}
}

// release takes a record that was kept, and can match no more. Unless the watermark has been held for it, its row can no longer
// have the place of its record. It then comes now or, if no watermark has released it, last.
func (t *timedJoiner) release(r *sideRecord, unbounded bool) {
	if r.matched || !t.join.Type.KeepsUnmatched(Side(r.side)) {
		return
	}
	switch {
	case t.Lag == Forever && t.Pace != windows.ByArrival:
	case unbounded || t.Pace == windows.ByArrival && t.to.Ends():
		t.head = append(record.AppendInstant(t.head[:0], record.Latest), r.head...)
		r.head = t.head
	case t.Pace == windows.ByArrival:
		t.head = append(append(record.AppendInstant(t.head[:0], record.Instant(t.to.Arrival)), 0xFF), r.head...)
		r.head = t.head
	}
	t.sendUnmatched(r)
}
