package ops

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
	"github.com/riffle/riffle/internal/windows"
)

// intervalJoiner pairs each record with those of the other side that have come before it, and keeps it for those that may follow.
// A meeting place's state numbers the records that it keeps of each side. Each has an entry, and a timer for when it can match no more.
type intervalJoiner struct {
	*timedJoiner
	place meetingPlace
	entry []byte
}

type meetingPlace struct {
	// The records of each Side are those from first up to end.
	first, end [2]int64
	// key is that of its first right record, and mixed is set once one has had another.
	key   []byte
	mixed bool

	found bool
}

func (j *intervalJoiner) load(group []byte) {
	p := &j.place
	*p = meetingPlace{}
	if j.state, p.found = j.table.Get(j.state[:0], group); !p.found {
		return
	}
	rest := j.state[1:]
	for side := range p.first {
		p.first[side], rest = state.CutCount(rest)
		p.end[side], rest = state.CutCount(rest)
	}
	p.mixed, p.key = j.state[0] == 1, rest
}

func (j *intervalJoiner) store(group []byte) {
	p := &j.place
	if p.first == p.end {
		if p.found {
			j.table.Delete(group)
			j.table.Counts.Keys--
		}
		return
	}
	j.next = append(j.next[:0], 0)
	if p.mixed {
		j.next[0] = 1
	}
	for side := range p.first {
		j.next = binary.AppendUvarint(binary.AppendUvarint(j.next, uint64(p.first[side])), uint64(p.end[side]))
	}
	j.next = append(j.next, p.key...)
	j.table.Put(group, j.next, p.found)
	if !p.found {
		j.table.Counts.Keys++
	}
}

func (j *intervalJoiner) keyOf(group []byte, side Side, number int64) []byte {
	return j.entryKey(group, [...]byte{Left: leftEntry, Right: rightEntry}[side], number)
}

// get returns a record that is kept, which is valid until the next.
func (j *intervalJoiner) get(group []byte, side Side, number int64) (r sideRecord) {
	j.entry, _ = j.table.Get(j.entry[:0], j.keyOf(group, side, number))
	r.cut(j.entry, group, side)
	return r
}

func (j *intervalJoiner) put(r *sideRecord, number int64, existed bool) {
	side := Side(r.side)
	j.next = r.append(j.next[:0], j.byContent || j.join.Type.KeepsUnmatched(side) || side == Left && j.join.Type == SemiJoin)
	j.table.Put(j.keyOf(r.group, side, number), j.next, existed)
}

// span returns the times of the other side's records that r can match.
func (j *intervalJoiner) span(r *sideRecord) (from, to record.Instant) {
	return j.step.span(Side(r.side), r.time, r.time)
}

// due returns the watermark from which on r can match no more.
func (j *intervalJoiner) due(r *sideRecord) record.Instant {
	_, last := j.span(r)
	return j.deadline(r.group, Shifted(max(last, r.time), 1))
}

// eachInSpan calls visit with the kept records whose times r can match, until that returns false.
func (j *intervalJoiner) eachInSpan(r *sideRecord, visit func(other *sideRecord, number int64) bool) {
	side := 1 - Side(r.side)
	from, to := j.span(r)
	for number := j.place.first[side]; number < j.place.end[side] && j.going; number++ {
		other := j.get(r.group, side, number)
		if other.time > to && j.Timed {
			return
		}
		if from <= other.time && other.time <= to && !visit(&other, number) {
			return
		}
	}
}

func (j *intervalJoiner) take(in *sequenced) {
	r := sideRecord{}
	if !j.read(in, &r) {
		return
	}
	j.load(r.group)
	noteMatch(j.env, j.join.Check, Side(r.side), r.key, false)
	var keeps bool
	if Side(r.side) == Left {
		keeps = j.takeLeft(&r)
	} else {
		keeps = j.takeRight(&r)
	}
	// At one time, right records come first.
	if _, last := j.span(&r); keeps && j.Timed && (last < r.time || last == r.time && Side(r.side) == Left) {
		j.release(&r, false)
	} else if keeps {
		j.keep(&r)
	}
	j.store(r.group)
}

func (j *intervalJoiner) keep(r *sideRecord) {
	side, p := Side(r.side), &j.place
	j.put(r, p.end[side], false)
	if due := j.due(r); due != Forever || p.first[side] == p.end[side] && j.join.Type.KeepsUnmatched(side) {
		j.scratch = append(append(j.scratch[:0], r.group...), r.side)
		j.table.SetTimer(due, j.scratch, nil)
	}
	p.end[side]++
}

// takeLeft and takeRight report whether the record may be of further use.
func (j *intervalJoiner) takeLeft(left *sideRecord) bool {
	if j.place.mixed && j.join.Type.Pairs() {
		j.eachInSpan(left, func(right *sideRecord, _ int64) bool {
			if spelledAlike(left.key, right.key) {
				left.bound = left.key
			}
			return left.bound == nil
		})
	}
	j.eachInSpan(left, func(right *sideRecord, number int64) bool {
		if wasMatched := right.matched; j.pair(left, right, left) && !wasMatched && j.join.Type.KeepsUnmatched(Right) {
			j.put(right, number, true)
		}
		return j.join.Type.Pairs() || !left.matched
	})
	return j.join.Type.Pairs() || !left.matched
}

func (j *intervalJoiner) takeRight(right *sideRecord) bool {
	p, pairs := &j.place, j.join.Type.Pairs()
	hasTwin := p.first[Right] < p.end[Right] && bytes.Equal(p.key, right.key)
	if p.first[Right] == p.end[Right] {
		p.key, p.mixed = right.key, false
	} else if !hasTwin {
		p.mixed = true
	}
	j.eachInSpan(right, func(left *sideRecord, number int64) bool {
		before := *left
		if (pairs || !left.matched) && j.pair(left, right, right) && (!before.matched || !bytes.Equal(before.bound, left.bound)) {
			j.put(left, number, true)
		}
		return true
	})
	for !pairs && p.first[Left] < p.end[Left] && j.get(right.group, Left, p.first[Left]).matched {
		j.dropFirst(right.group, Left)
	}
	// To a join that asks only whether a key has ever come, a second record says nothing new.
	return !hasTwin || j.join.readsRight() || j.step.From != -Forever
}

func (j *intervalJoiner) dropFirst(group []byte, side Side) {
	j.table.Delete(j.keyOf(group, side, j.place.first[side]))
	j.place.first[side]++
}

// pair reports whether two records match, and emits their row if they do. later is the one of them that has just come.
func (j *intervalJoiner) pair(left, right, later *sideRecord) bool {
	alike := spelledAlike(left.key, right.key)
	// A key that does not match itself never comes here.
	if !bytes.Equal(left.key, right.key) && !keysMatch(record.Borrow(left.key), record.Borrow(right.key)) {
		return false
	}
	if bound := left.bound; j.join.Type.Pairs() && len(bound) > 0 && !spelledAlike(bound, right.key) {
		if spelledAlike(bound, left.key) {
			return false
		}
		j.env.Fail(fmt.Errorf("the key %s has been paired with %s, and equals %s too; number(x) on both sides matches by value, and text(x) by spelling",
			DescribeKey(left.key), DescribeKey(bound), DescribeKey(right.key)))
		j.sendPair(left, right, &later.sequenced)
		if !alike {
			return false
		}
	}
	j.env.Findings[j.join.Check].Matched()
	match, rejected := j.holds(left, right, &later.sequenced)
	switch {
	case !match:
		return false
	case rejected || j.join.Type == AntiJoin:
	case j.join.Type == SemiJoin && j.step.To != Forever && j.Pace != windows.ByArrival:
		j.sendPair(left, right, &left.sequenced)
	default:
		j.sendPair(left, right, &later.sequenced)
	}
	if alike {
		left.bound = left.key
	} else if len(left.bound) == 0 {
		left.bound = slices.Clone(right.key)
	}
	left.matched, right.matched = true, true
	return true
}

func (j *intervalJoiner) fire(due record.Instant, key, _ []byte) {
	group, side, p := key[:len(key)-1], Side(key[len(key)-1]), &j.place
	for j.load(group); p.first[side] < p.end[side] && j.going; j.dropFirst(group, side) {
		r := j.get(group, side, p.first[side])
		if j.due(&r) > due {
			break
		}
		j.release(&r, j.step.To == Forever)
	}
	j.store(group)
}
