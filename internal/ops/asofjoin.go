package ops

import (
	"bytes"
	"slices"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/state"
)

// asOfJoiner gives each left record the latest right one. A meeting place's state is the latest record of each spelling of its key.
type asOfJoiner struct {
	*timedJoiner
	rights []sideRecord
	keys   keyChoice
}

// due returns the watermark from which on a right record can match no more.
func (j *asOfJoiner) due(right *sideRecord) record.Instant {
	return j.deadline(right.group, Shifted(Shifted(right.time, -j.step.From), 1))
}

func (j *asOfJoiner) unbounded() bool { return j.step.From == -Forever }

func (j *asOfJoiner) readRights(group []byte) {
	j.rights = j.rights[:0]
	for rest := j.state; len(rest) > 0; {
		j.rights = state.Reserve(j.rights, 1)[:len(j.rights)+1]
		rest = j.rights[len(j.rights)-1].cut(rest, group, Right)
	}
}

func (j *asOfJoiner) store(group []byte, found bool) {
	j.next = j.next[:0]
	for i := range j.rights {
		j.next = j.rights[i].append(j.next, j.join.Type.KeepsUnmatched(Right))
	}
	j.table.Put(group, j.next, found)
}

func (j *asOfJoiner) take(in *sequenced) {
	var r sideRecord
	if !j.read(in, &r) {
		return
	}
	var found bool
	j.state, found = j.table.Get(j.state[:0], r.group)
	j.readRights(r.group)
	if Side(r.side) == Left {
		j.takeLeft(&r)
		return
	}
	noteMatch(j.env, j.join.Check, Right, r.key, false)
	if i := slices.IndexFunc(j.rights, func(kept sideRecord) bool { return spelledAlike(kept.key, r.key) }); i < 0 {
		j.rights = append(j.rights, r)
	} else {
		j.release(&j.rights[i], j.unbounded())
		j.rights[i] = r
	}
	j.store(r.group, found)
	if !found {
		j.table.Counts.Keys++
	}
	if due := j.due(&r); !j.unbounded() || !found && (due != Forever || j.timersEmit) {
		j.table.SetTimer(due, r.group, nil)
	}
}

func (j *asOfJoiner) takeLeft(left *sideRecord) {
	right, ambiguous := j.choose(left)
	noteMatch(j.env, j.join.Check, Left, left.key, right != nil || ambiguous != nil)
	if ambiguous != nil {
		j.env.Fail(ambiguous)
		j.sendPair(left, nil, &left.sequenced)
		return
	}
	var match, rejected bool
	if right != nil {
		match, rejected = j.holds(left, right, &left.sequenced)
	}
	if !match {
		j.sendUnmatched(left)
		return
	}
	if !rejected && j.join.Type != AntiJoin {
		j.sendPair(left, right, &left.sequenced)
	}
	if !right.matched && j.join.Type.KeepsUnmatched(Right) {
		right.matched = true
		j.store(left.group, true)
	}
}

// choose returns the right record that a left one's key matches, or nil.
func (j *asOfJoiner) choose(left *sideRecord) (chosen *sideRecord, ambiguous error) {
	oldest := Shifted(left.time, j.step.From)
	if len(j.rights) == 1 && bytes.Equal(j.rights[0].key, left.key) && j.rights[0].time >= oldest {
		return &j.rights[0], nil
	}
	j.keys.reset()
	for i := range j.rights {
		j.keys.add(j.rights[i].key)
	}
	_, ambiguous = j.keys.choose(left.key)
	for i, isChosen := range j.keys.chosen {
		if isChosen && j.rights[i].time >= oldest {
			chosen = &j.rights[i]
		}
	}
	return chosen, ambiguous
}

func (j *asOfJoiner) fire(due record.Instant, group, _ []byte) {
	var found bool
	if j.state, found = j.table.Get(j.state[:0], group); !found {
		return
	}
	j.readRights(group)
	before := len(j.rights)
	j.rights = slices.DeleteFunc(j.rights, func(right sideRecord) bool {
		if j.due(&right) > due {
			return false
		}
		j.release(&right, j.unbounded())
		return true
	})
	if len(j.rights) == 0 {
		j.table.Delete(group)
		j.table.Counts.Keys--
	} else if len(j.rights) < before {
		j.store(group, true)
	}
}
