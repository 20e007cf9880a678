package ops

import (
	"bytes"
	"iter"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// timedPairs is the joinKind of a TimedJoin.
type timedPairs struct {
	*joinChanger
	step   *TimedJoin
	joiner *timedJoiner
	named  *naming
	// kept is how long after its time a record may have a row that changes, or be a match of one that has.
	// lag is how long after its time a row may change.
	kept, lag record.Instant
	record    sequenced
	// pair has the records of pairEach, by Side.
	pair [2]sideRecord
}

func (j *TimedJoin) newLosslessCombiner() Combiner {
	c := j.NewCombiner().(*timedJoinCombiner)
	c.counting = true
	return c
}

// sendsItems reports whether the entries of an update come by group, which spares a second sort. The key of each is then
// its group, its side and its item, and its value is the group's length. No row of a join with Columns is retracted.
func (j *TimedJoin) sendsItems() bool { return j.Columns != nil && j.Pace == windows.ByTime }

func (j *TimedJoin) newItemCombiner() Combiner {
	c := j.NewCombiner().(*timedJoinCombiner)
	c.items, c.item = true, state.Scratch()
	return c
}

func (j *TimedJoin) newChanger(u *Updater) changer {
	c := u.newJoinChanger(&j.Join)
	t := &timedPairs{joinChanger: c, step: j, joiner: j.newJoiner(u.host)}
	t.joiner.byContent, t.joiner.fields.loaded, c.kind = u.Places, true, t
	if !j.AsOf && (j.Join.Type.KeepsUnmatched(Left) || j.Join.Type == SemiJoin && j.To != Forever) {
		t.lag = max(j.To, 0)
	}
	if j.Join.Type.KeepsUnmatched(Right) {
		t.lag = max(t.lag, -j.From)
	}
	t.kept = max(j.To, -j.From, 0)
	if c.tracksMatches(Left) || c.tracksMatches(Right) {
		t.kept = Shifted(Shifted(t.kept, t.kept), t.kept)
	}
	return c
}

// expires reports whether the watermark frees items, and not only the end of their window.
func (t *timedPairs) expires() bool {
	return (t.step.Pace == windows.ByTime || t.step.Pace == windows.ByArrival && !t.Retracts) && (t.step.AsOf || t.kept != Forever)
}

func (t *timedPairs) read(in *changes, to *grouper) {
	t.loadNotes(nil)
	note := func(note []byte, weight int64) { t.note(note[1:], weight) }
	if !t.step.sendsItems() {
		to.addSequence(in, t.host, true, note, t.rename)
		return
	}
	defer to.items.clear()
	for ; in.Valid() && len(in.Value()) == 0; in.Next() {
		note(in.Key()[len(noteHead):], in.weight)
	}
	for t.rename(); in.Valid(); in.Next() {
		key, sideAt := in.Key(), uvarint(in.Value())
		to.add(key[:sideAt], Side(key[sideAt]), key[sideAt+1:], in.weight)
	}
	to.finish()
}

func (t *timedPairs) spelling(item []byte) []byte {
	t.step.cutSequenced(item, &t.record)
	key, _ := state.CutSized(t.record.values)
	return key
}

func (t *timedPairs) timeOf(item []byte) record.Instant {
	t.step.cutSequenced(item, &t.record)
	return t.record.time
}

func (t *timedPairs) addUnchanged(c *groupChanges) {
	switch j := t.step; {
	case j.AsOf:
		t.addAsOf(c)
	case j.From == -Forever && j.To == Forever:
		t.sampleAnyTime(c)
	case j.Pace != windows.ByTime:
		t.addSide(1-c.side, record.Earliest, record.Latest)
		if t.tracksMatches(1 - c.side) {
			t.addSide(c.side, record.Earliest, record.Latest)
		}
	default:
		from, to := j.span(c.side, t.timeOf(c.first), t.timeOf(c.last))
		t.addSide(1-c.side, from, to)
		if t.tracksMatches(1-c.side) && t.sample.unchanged {
			from, to = j.span(1-c.side, from, to)
			t.addSide(c.side, from, to)
		}
	}
}

// span returns the times of the other side's records that those of a side, between two times, can match.
func (j *TimedJoin) span(side Side, first, last record.Instant) (from, to record.Instant) {
	if side == Left {
		return Shifted(first, j.From), Shifted(last, j.To)
	}
	return Shifted(first, -j.To), Shifted(last, -j.From)
}

// leastAt returns where the items from a time on begin. That must be the earliest unless they are in order of time.
func (t *timedPairs) leastAt(from record.Instant) []byte {
	if from == record.Earliest {
		return nil
	}
	t.scratch = record.AppendInstant(t.scratch[:0], Shifted(from, 1))
	return t.scratch
}

// addSide adds the items between two times.
func (t *timedPairs) addSide(side Side, from, to record.Instant) {
	t.sample.addUnchanged(t.sets[side].From(t.leastAt(from)), func(item []byte) bool { return to != record.Latest && t.timeOf(item) > to })
}

// addAsOf adds the right items from the one before the changes up to the one after them, and the left ones that those concern.
func (t *timedPairs) addAsOf(c *groupChanges) {
	rights := &t.sets[Right]
	from, until := firstOf(rights.Below(c.first)), firstOf(rights.From(c.last))
	if bytes.Equal(until, c.last) {
		until = nil
	}
	beyond := func(item []byte) bool { return until != nil && bytes.Compare(item, until) >= 0 }
	t.sample.addUnchanged(rights.From(from), beyond)
	if t.tracksMatches(Right) {
		t.sample.addUnchanged(t.sets[Left].From(from), beyond)
	} else if c.side == Right {
		t.sample.addUnchanged(t.sets[Left].From(c.first), beyond)
	}
}

func (t *timedPairs) nameBy(names *naming) {
	if names != t.named {
		t.joiner.fields.current, t.named = *names, names
		if t.step.Columns != nil {
			t.joiner.columns.findSlots(t.step.Columns, names)
		}
	}
}

func (t *timedPairs) run(_ []byte, names *naming, items iter.Seq[[]byte], emit Emit) {
	t.nameBy(names)
	t.joiner.runAlone(items, t.env, emit)
}

func (t *timedPairs) pairEach(c *groupChanges, names *naming) bool {
	joiner, isInterval := t.joiner.keyedOperator.step.(*intervalJoiner)
	if !isInterval || t.join.Type != InnerJoin {
		return false
	}
	var weight int64
	t.nameBy(names)
	joiner.begin(End(), t.env, func(key []byte) bool {
		t.emit(key, sign(weight))
		return true
	})
	own, other, ordered := &t.pair[c.side], &t.pair[1-c.side], t.step.Pace == windows.ByTime
	// One function serves all changes, since to make one for each would cost as much as its pair.
	var item []byte
	var change int64
	var from, to record.Instant
	pairWith := func(otherItem []byte, count int64) (more bool) {
		t.cutSide(otherItem, other)
		later := own
		if bytes.Compare(item, otherItem) < 0 {
			later = other
		}
		for weight = change * count; weight != 0 && from <= other.time && other.time <= to; weight -= sign(weight) {
			t.pair[Left].bound = nil
			joiner.pair(&t.pair[Left], &t.pair[Right], later)
		}
		return other.time <= to || !ordered
	}
	for item, change = range c.all() {
		t.cutSide(item, own)
		noteMatch(t.env, t.join.Check, c.side, own.key, false)
		from, to = t.step.span(c.side, own.time, own.time)
		var least []byte
		if ordered {
			least = t.leastAt(from)
		}
		t.sets[1-c.side].EachFrom(least, pairWith)
	}
	return true
}

func (t *timedPairs) cutSide(item []byte, r *sideRecord) {
	t.step.cutSequenced(item, &r.sequenced)
	if r.key, r.fields = state.CutSized(r.values); len(r.key) == 0 {
		r.key = r.group
	}
}

// isFinal goes by the watermark only where that has freed items, or may have closed a later step's windows.
func (t *timedPairs) isFinal() bool {
	relied := t.expires() || t.step.TimeTo != record.NoSlot && !t.step.Prefix.Windowed()
	return relied && t.joiner.sentTime < Shifted(t.closed, -t.lag)
}

func (t *timedPairs) changed(c *groupChanges) {
	if !t.expires() {
		return
	}
	after := Shifted(t.timeOf(c.last), 1)
	if t.step.AsOf {
		t.setTimer(after, c.group)
	}
	t.setTimer(Shifted(after, t.keptAtMost()), c.group)
}

func (t *timedPairs) keptAtMost() record.Instant {
	if t.step.AsOf {
		return -t.step.From
	}
	return t.kept
}

func (t *timedPairs) expire([]byte) {
	before := func(limit record.Instant) func([]byte) bool {
		return func(item []byte) bool { return t.timeOf(item) < limit }
	}
	lefts, rights, outlived := &t.sets[Left], &t.sets[Right], before(Shifted(t.closed, -t.keptAtMost()))
	ends := func(set *state.KeyedSet) bool { return set.Total() == 0 || outlived(firstOf(set.Below(nil))) }
	switch {
	case ends(lefts) && ends(rights):
		lefts.Clear()
		rights.Clear()
	case t.mixed:
		// What a record has been paired with then decides what it pairs with later.
	case t.step.AsOf:
		t.expireAsOf(before(t.closed))
	default:
		dropWhile(lefts, outlived)
		dropWhile(rights, outlived)
	}
}

// expireAsOf keeps the latest of the right items that are final.
func (t *timedPairs) expireAsOf(isFinal func(item []byte) bool) {
	var latest []byte
	for item := range t.sets[Right].All() {
		if !isFinal(item) {
			break
		}
		latest = append(latest[:0], item...)
	}
	earlier := func(item []byte) bool { return bytes.Compare(item, latest) < 0 }
	dropWhile(&t.sets[Right], earlier)
	dropWhile(&t.sets[Left], func(item []byte) bool {
		return isFinal(item) && (!t.tracksMatches(Right) || latest == nil || earlier(item))
	})
}
