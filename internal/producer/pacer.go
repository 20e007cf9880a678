package producer

import (
	"math"
	"time"

	"github.com/riffle/riffle/internal/record"
)

const (
	// lookahead is how many of the records that follow one are asked about its time.
	lookahead = 3
	// maxUndated is how many records with no time are looked past.
	maxUndated = 1000
	// outlierWait is how long a leap that nothing bears out is waited for, unless the replay has had longer waits.
	outlierWait = 10 * time.Second
	// A replay starts anew at a record, among its first few, that is leastFalseStart after its start and
	// falseStartRatio times as far from that as from the records that follow.
	leastFalseStart = 10 * time.Minute
	falseStartRatio = 100
)

// pacer holds records back until their event time has come. No record waits for longer than one
// that follows it, so a stray date holds up nothing.
type pacer struct {
	speed float64
	// start is the event time that was due at began.
	start record.Instant
	began time.Time
	// passed counts the records with a time that have gone. The last was due at last, and longest
	// is the longest wait between two.
	passed  int
	last    time.Time
	longest time.Duration
}

// ahead returns the lowest and the highest time of the queue's first record and of a few that follow it.
func ahead(queue []piece) (low, high record.Instant, followers int) {
	low, high = queue[0].time, queue[0].time
	for i := 1; i < min(len(queue), maxUndated) && followers < lookahead; i++ {
		if next := &queue[i]; next.timed {
			low, high, followers = min(low, next.time), max(high, next.time), followers+1
		}
	}
	return low, high, followers
}

// hasLookahead reports whether more records could tell no more of the queue's first.
func hasLookahead(queue []piece) bool {
	if len(queue) == 0 {
		return false
	}
	_, _, followers := ahead(queue)
	return followers == lookahead || len(queue) >= maxUndated
}

// due returns when the first of the queue is to go, as far as the queue tells. ended says that no more will come.
func (p *pacer) due(queue []piece, ended bool, now time.Time) time.Time {
	if !queue[0].timed {
		return now
	}
	low, high, followers := ahead(queue)
	if p.began.IsZero() || p.passed <= 2*lookahead && p.startedFalsely(low, high, followers, now) {
		p.start, p.began, p.last = low, now, now
	}
	due := p.at(low)
	if latest := p.last.Add(max(outlierWait, 2*p.longest)); ended && followers == 0 && due.After(latest) {
		return latest
	}
	return due
}

// startedFalsely reports whether the next records, from low to high, show that the start was a stray date.
func (p *pacer) startedFalsely(low, high record.Instant, followers int, now time.Time) bool {
	leap := float64(low) - float64(p.start)
	return leap < 0 && p.passed <= 1 || followers > 0 && p.at(low).Sub(now) > outlierWait &&
		leap > max(float64(leastFalseStart), falseStartRatio*(float64(high)-float64(low)))
}

func (p *pacer) at(t record.Instant) time.Time {
	return p.began.Add(time.Duration(min(max(float64(t)-float64(p.start), 0)/p.speed, math.MaxInt64/4)))
}

// ready returns how many pieces of the queue are to go now, in one message. If none is, it returns when one will be.
func (p *pacer) ready(queue []piece, ended bool, now time.Time) (n int, due time.Time) {
	// A shorter wait is not worth a message of its own.
	const leastWait = 5 * time.Millisecond
	for ; n < len(queue) && (n == 0 || queue[n].continues); n++ {
		due = p.due(queue[n:], ended, now)
		if due.Sub(now) >= leastWait {
			break
		}
		if queue[n].timed {
			p.passed++
		}
		if queue[n].timed && due.After(p.last) {
			p.last, p.longest = due, max(p.longest, due.Sub(p.last))
		}
	}
	return n, due
}
