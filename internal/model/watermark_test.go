package model

import (
	"errors"
	"slices"
	"time"
)

var errLate = errors.New("late")

// lateRow describes the reject of a row that a `time` step has moved too far back.
const lateRow = "late row"

// lane is how far the records of one have come.
type lane struct {
	records int
	newest  time.Time
}

// lanes are those of one epoch.
type lanes []lane

// admit reports whether a live record has come in time, and if so lets it move its lane's watermark.
func (l *loop) admit(a arrival, r row, branches []*branch, passages map[*branch]passage) bool {
	own := &l.lanes[a.lane]
	if own.records > 0 {
		r.watermark = own.newest.Add(-l.delay)
	}
	_, err := passBranches(r, branches)
	shown, moves := l.timeShown(r, passages)
	if own.records == 1 && (err != nil || moves && shown.Before(r.watermark)) {
		l.undecided = "a first record that the second may not confirm"
	}
	if err != nil || !moves {
		return err == nil
	}
	if own.records == 0 || shown.After(own.newest) {
		own.newest, l.advances[a.text] = shown, true
	}
	own.records++
	return true
}

// timeShown returns the time with which a record moves the watermark.
func (l *loop) timeShown(r row, passages map[*branch]passage) (time.Time, bool) {
	var shown []time.Time
	if l.timed {
		shown = append(shown, r.time.at)
	}
	for b, p := range passages {
		head, _ := untilReduce(b.steps)
		if !retimes(head) {
			continue
		}
		if p.times == nil {
			return time.Time{}, false
		}
		shown = append(shown, slices.MaxFunc(p.times, time.Time.Compare))
	}
	if shown == nil {
		return time.Time{}, false
	}
	return slices.MinFunc(shown, time.Time.Compare), true
}

// watermark returns how far the job's comes at least while all lanes are silent, and at most.
// A lane with no record follows the others, and a lane's only record may lack its confirmation.
// One that has read a marker no longer holds the others back.
func (ls lanes) watermark(delay time.Duration) (least, most time.Time) {
	fed := slices.DeleteFunc(slices.Clone(ls), func(l lane) bool { return l.records == 0 })
	if len(fed) == 0 {
		return least, most
	}
	slices.SortFunc(fed, func(a, b lane) int { return a.newest.Compare(b.newest) })
	if !slices.ContainsFunc(fed, func(l lane) bool { return l.records == 1 }) {
		least = fed[0].newest.Add(-delay)
	}
	return least, fed[len(fed)-1].newest.Add(-delay)
}

func (l *loop) reduceAtWatermark(s step, rows []row) []row {
	least, most := l.lanes.watermark(l.delay)
	reduced := s.reduceUpTo(rows, most)
	if len(s.reduceUpTo(rows, least.Add(-s.lag))) != len(reduced) {
		l.undecided = "empty windows at a watermark that is not known"
	}
	return reduced
}

// liveOutcome is what live traffic gives.
type liveOutcome struct {
	outcome
	// due has for each epoch how many rows at least have come before its marker.
	due []int
	// advances has the records that take their lane's event time further.
	advances map[string]bool
}

// goesByTime reports whether the first that a job does with a branch's records takes their event time.
func (j *job) goesByTime(b *branch) bool {
	head, _ := untilReduce(b.steps)
	last := head[len(head)-1]
	return retimes(head) || j.timed && (hasKind(head, "window", "dedupe", "running") || last.pairing != nil && last.pairing.reach != inWindow)
}

func (j rememberingJob) modelLive(tr traffic) liveOutcome {
	l := loop{job: j.job, advances: map[string]bool{}}
	var due []int
	for _, epoch := range tr.epochs {
		l.lanes = make(lanes, tr.lanes)
		n := len(l.rows)
		rows := l.run(epoch)
		watermark, _ := l.lanes.watermark(j.delay)
		for _, r := range rows {
			if j.lag < forever && (r.time.kind != moment || r.time.at.Add(j.lag).Before(watermark)) {
				n++
			}
		}
		due = append(due, n)
	}
	first, later := j.branches()
	branches := slices.Concat(first, later)
	if slices.ContainsFunc(branches, func(b *branch) bool { return j.goesByTime(b) != j.goesByTime(branches[0]) }) {
		l.undecided = "a lane that has inputs which go by time, and others"
	}
	return liveOutcome{l.outcome, due, l.advances}
}
