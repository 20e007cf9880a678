package task

import (
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// clock keeps a lane's watermark, which never retreats within an epoch.
type clock struct {
	wire.Clock
	watermark record.Instant

	job         *Job
	lane        int
	delay, idle time.Duration
}

// newClock goes by the lane's input or, where a lane carries several, by the most patient.
func newClock(job *Job, last *wire.Commit) clock {
	c := clock{Clock: last.Lane.Clock, watermark: last.Watermark, job: job, lane: last.Task.Index}
	for i, in := range job.Plan.Inputs {
		if c.lane < job.Lanes || job.Sources[c.lane-job.Lanes].Input == i {
			c.delay, c.idle = max(c.delay, in.Live.Delay), max(c.idle, in.Live.Idle)
		}
	}
	return c
}

func (c *clock) restart() { c.Clock, c.watermark = wire.Clock{}, record.Earliest }

// advance takes the time of a record. Capping it keeps a fast clock from making others late.
func (c *clock) advance(t, stored record.Instant) {
	if !c.Fed {
		c.Fed, c.High, c.Newest = true, record.Earliest, record.Earliest
	}
	c.High, c.Newest = max(c.High, min(t, stored)), max(c.Newest, t)
	c.watermark = max(c.watermark, before(c.High, c.delay))
}

func (c *clock) save() wire.Clock { return c.Clock }

func (c *clock) watermarkFor([]record.Value, record.Slot) record.Instant { return c.watermark }

func before(t record.Instant, d time.Duration) record.Instant {
	return max(t, record.Earliest+record.Instant(d)) - record.Instant(d)
}

// hear notes a live message, and reports whether that ends the lane's idleness.
func (c *clock) hear(m *Message) (wasIdle bool) {
	if c.Heard = m.Stored; c.Fed {
		wasIdle, c.Idle = c.Idle, false
	}
	return wasIdle
}

// rest moves a lane that has no backlog on, and reports whether others should learn of it.
func (c *clock) rest(epoch wire.Epoch, now record.Instant, silence time.Duration, board *Board) bool {
	if c.Fed && !c.Idle && silence < c.idle {
		return false
	}
	fellIdle := !c.Idle
	c.Idle = true
	target, led := c.leader(epoch, board)
	if !led && c.Fed && silence >= c.idle {
		target, led = c.pace(epoch, now, board), true
	}
	if !led || !c.job.closes(c.watermark, target) {
		return fellIdle
	}
	c.watermark = target
	return true
}

// leader returns the watermark that an idle lane follows: the lowest of the lanes that are not
// idle. With none of those, a lane that was never fed follows the lowest of those that were.
func (c *clock) leader(epoch wire.Epoch, board *Board) (target record.Instant, led bool) {
	active, fed := record.Latest, record.Latest
	for lane := range c.job.Width(0) {
		switch peer := board.Last(wire.Task{Index: lane}); {
		case lane == c.lane:
		case peer.Epoch != epoch:
			return record.Earliest, true
		case !peer.Lane.Clock.Idle:
			active = min(active, peer.Watermark)
		case peer.Lane.Clock.Fed:
			fed = min(fed, peer.Watermark)
		}
	}
	if active == record.Latest && !c.Fed {
		return fed, fed != record.Latest
	}
	return active, active != record.Latest
}

// pace returns the watermark as if event time had kept up with the clock since the last record.
// It stops once every window with a record has closed, so that a quiet job is quiet.
func (c *clock) pace(epoch wire.Epoch, now record.Instant, board *Board) record.Instant {
	high, horizon := record.Earliest, record.Earliest
	for lane := range c.job.Width(0) {
		peer := board.Last(wire.Task{Index: lane})
		clock := peer.Lane.Clock
		if lane == c.lane {
			clock = c.Clock
		}
		if clock.Fed && (lane == c.lane || peer.Epoch == epoch) {
			high, horizon = max(high, clock.High+max(now-clock.Heard, 0)), max(horizon, clock.Newest)
		}
	}
	for _, scheme := range c.job.Plan.Windows {
		horizon = scheme.LastEnd(horizon)
	}
	return min(before(high, c.delay), horizon)
}
