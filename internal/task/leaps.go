package task

import (
	"slices"
	"time"

	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/wire"
)

// A record whose time leaps far beyond all that its lane has seen may have a wrong date. It joins
// its window like any other, but moves the watermark only once the leap is confirmed: by the records
// that follow, or by silence. A lane's first record has nothing to be judged by, so it is a leap too.

const (
	// leapsInARow confirm the lowest of them.
	leapsInARow = 4
	// A lane's usual step is the mean of about its last usualSteps. Once it has had stepKnownAfter
	// records, one that would close a window is a leap if it goes further than closingSteps of them.
	usualSteps     = 8
	stepKnownAfter = 3
	closingSteps   = 4
	// Traffic that is at most liveLag behind the clock may also step by `delay`, or by liveJitter.
	liveLag    = 10 * time.Minute
	liveJitter = time.Second
	// Any step is a leap if it is beyond usualSteps, and two windows up to narrowReach. Until a lane
	// has had warmUpRecords, it must be beyond two whole windows and wideReach.
	narrowReach   = 2 * time.Minute
	wideReach     = 10 * time.Minute
	warmUpRecords = 16
	// The silence that confirms a leap within the wide reach, and any other, unless `idle` is shorter.
	nearLeapSilence = 2 * time.Second
	farLeapSilence  = 30 * time.Second
	// maxStrays bounds the list in a commit, and maxStep keeps its multiples from overflowing.
	maxStrays = 8
	maxStep   = 10 * 365 * 24 * time.Hour
)

// reaches returns the least steps in event time, beyond `delay`, that can be leaps in a job.
func reaches(job *Job) (narrow, wide time.Duration) {
	var twoWindows time.Duration
	for _, scheme := range job.Graph.Windows {
		pane := scheme.Pane(0)
		twoWindows = max(twoWindows, 2*min(time.Duration(pane.End-pane.Start), maxStep))
	}
	return min(twoWindows, narrowReach), max(twoWindows, wideReach)
}

// readsWindows reports whether a lane's times are those of another job's windows, which that job has confirmed.
func readsWindows(job *Job, lane int) bool {
	if lane < job.Lanes {
		return false
	}
	source := &job.Sources[lane-job.Lanes]
	field := job.Graph.Inputs[source.Input].Time.Source
	return wire.HoldsResults(source.Stream) && (field == "window_start" || field == "window_end")
}

// unproven reports whether the lane has no confirmed record.
func (c *eventClock) unproven() bool { return c.Newest == record.Earliest }

// reach returns how far one record may move event time on, besides the time that has passed.
func (c *eventClock) reach() time.Duration {
	least := c.narrow
	if c.Records < warmUpRecords {
		least = c.wide
	}
	return max(least, usualSteps*c.Step)
}

// isLeap judges a time that was stored some time after the lane's last record.
func (c *eventClock) isLeap(t record.Instant, passed time.Duration) bool {
	if c.unproven() {
		return true
	}
	expected := max(after(c.Newest, passed), after(c.watermark, c.delay))
	if t <= after(expected, closingSteps*c.Step) {
		return false
	}
	return t > after(after(expected, c.delay), c.reach()) || c.closesEarly(min(t, c.Heard), expected)
}

// closesEarly reports whether a time would close a window, and is well beyond the one expected.
// A replay is not allowed `delay`, all of which the records that follow may need.
func (c *eventClock) closesEarly(t, expected record.Instant) bool {
	if c.Heard <= after(expected, liveLag) {
		expected = after(expected, max(c.delay, liveJitter))
	}
	return c.Records >= stepKnownAfter && t > after(expected, closingSteps*c.Step) &&
		c.job.Graph.Matters(max(c.watermark, before(c.High, c.delay)), before(t, c.delay))
}

// supports reports whether a record at t shows that one at first was not far ahead of its time.
func (c *eventClock) supports(t, first record.Instant) bool {
	return first <= after(after(t, c.delay), c.narrow)
}

// agrees reports whether another lane has come as far as a first record, or holds a leap to the same time.
func (c *eventClock) agrees(peer *wire.Clock, first record.Instant) bool {
	return c.supports(peer.Newest, first) ||
		slices.ContainsFunc(peer.Leaps, func(t record.Instant) bool { return c.supports(t, first) && c.supports(first, t) })
}

// watermarkFor returns the watermark by which the record in slots is late or not. A lane's second
// record may confirm the first, and be late for it.
func (c *eventClock) watermarkFor(slots []record.Value, time record.Slot) record.Instant {
	if len(c.Leaps) > 0 && time != record.NoSlot {
		c.judgeFirst(slots[time])
	}
	return c.watermark
}

func (c *eventClock) judgeFirst(second record.Value) {
	if c.unproven() && second.Kind() == record.Time && c.supports(second.Instant(), c.Leaps[0]) {
		c.confirm(c.Leaps[0])
	}
}

// hold notes a leap.
func (c *eventClock) hold(t record.Instant) {
	if c.unproven() {
		c.refute()
	}
	c.Leaps = append(c.Leaps, t)
	if len(c.Leaps) == leapsInARow {
		c.confirm(slices.Min(c.Leaps))
		c.credit(t)
	}
}

// confirm accepts the leaps up to a time, and those that are then no leaps any more.
func (c *eventClock) confirm(upTo record.Instant) {
	slices.Sort(c.Leaps)
	for len(c.Leaps) > 0 && (c.Leaps[0] <= upTo || !c.isLeap(c.Leaps[0], 0)) {
		c.accept(c.Leaps[0])
		c.raise()
		c.Leaps = slices.Delete(c.Leaps, 0, 1)
	}
}

// refute gives the leaps up. They are remembered only so that their windows close in their time.
func (c *eventClock) refute() {
	c.Strays = slices.DeleteFunc(append(c.Strays, c.Leaps...), func(t record.Instant) bool { return t <= c.Newest })
	slices.Sort(c.Strays)
	if len(c.Strays) > maxStrays {
		c.Strays = slices.Delete(c.Strays, maxStrays-1, len(c.Strays)-1)
	}
	c.Leaps = c.Leaps[:0]
}

// judgeIdle confirms the leaps that no record has spoken against, and reports whether there were any.
// Silence says nothing for a date that has yet to come.
func (c *eventClock) judgeIdle(epoch wire.Epoch, now record.Instant, silence time.Duration, commits *LastCommits) bool {
	held := len(c.Leaps)
	if held == 0 {
		return false
	}
	// While other lanes have traffic, it is they that tell where event time is.
	jobSilence := silence
	for peer := range c.peers(epoch, commits) {
		if c.unproven() && c.agrees(peer, c.Leaps[0]) {
			c.confirm(c.Leaps[0])
			return true
		}
		jobSilence = min(jobSilence, time.Duration(now-peer.Heard))
	}
	switch {
	case jobSilence >= min(c.idle, farLeapSilence):
		c.confirm(now)
	case silence >= min(c.idle, nearLeapSilence) && !c.unproven():
		if held > 1 {
			// One stray date cannot account for two leaps.
			c.confirm(min(now, slices.Sorted(slices.Values(c.Leaps))[held-2]))
		}
		c.confirm(min(now, after(after(c.Newest, c.delay), c.wide)))
	}
	return len(c.Leaps) < held
}

// horizon returns the time of the newest record whose window is due to close once event time is at t.
func horizon(c *wire.Clock, t record.Instant) record.Instant {
	newest := c.Newest
	for _, stray := range slices.Concat(c.Strays, c.Leaps) {
		if stray <= t {
			newest = max(newest, stray)
		}
	}
	return newest
}
