package task

import (
	"time"

	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// The delay that a late record needed is how far event time had come past the end of its window. The watermark does not
// show that: an idle lane moves it only when a window ends, and no further than the last. So a lane keeps its Peak.

// idlePace is how event time goes on for a lane while it is idle.
type idlePace struct {
	// byClock is set while no lane is active. Event time is then the server's time less behind.
	byClock bool
	behind  time.Duration
	// arrived is when the live message at hand was stored.
	arrived record.Instant
}

// NotePeers tells the lane of the others' last commits.
func (l *Lane) NotePeers(commits *LastCommits) {
	if l.job.Graph.NeedsWatermark() {
		l.clock.notePeers(l.epoch, commits)
	}
}

func (c *eventClock) notePeers(epoch wire.Epoch, commits *LastCommits) {
	heard, slowest := c.Heard, record.Latest
	for peer := range c.peers(epoch, commits) {
		heard = max(heard, peer.Heard)
		if !peer.Idle {
			slowest = min(slowest, peer.Reached())
		}
	}
	c.paceUntil(heard)
	c.paceAlone()
	for peer := range c.peers(epoch, commits) {
		c.paceBy(peer)
	}
	if slowest != record.Latest {
		c.byClock = false
		c.reachPeak(slowest)
	}
}

// paceAlone takes the pace from the lane's own clock.
func (c *eventClock) paceAlone() {
	c.byClock = false
	c.paceBy(&c.Clock)
}

// paceBy takes the pace from a clock, if that is further ahead.
func (c *eventClock) paceBy(clock *wire.Clock) {
	if behind, known := clock.Behind(); known && (!c.byClock || behind < c.behind) {
		c.byClock, c.behind = true, behind
	}
}

func (c *eventClock) paceUntil(now record.Instant) {
	if c.byClock {
		c.reachPeak(before(now, c.behind))
	}
}

func (c *eventClock) reachPeak(t record.Instant) {
	if c.Idle && t > c.Reached() {
		c.Peak = t
	}
}

// delayToCatch returns the least round delay that would have let in the record which env has found late, or 0 if there is none.
func (c *eventClock) delayToCatch(env *ops.Env) time.Duration {
	t := env.LateTime
	if env.Retimed.Any {
		t = min(t, env.Retimed.First)
	}
	need := c.Reached().UTC().Sub(c.job.Graph.LateFrom(t).UTC())
	if need < c.job.Graph.LeastDelay() {
		// It is late by a watermark that the job before had reached.
		return 0
	}
	return wire.RoundDelay(need)
}
