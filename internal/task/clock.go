package task

import (
	"iter"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/dataflow"
	"github.com/riffle/riffle/internal/ops"
	"github.com/riffle/riffle/internal/record"
	"github.com/riffle/riffle/internal/vec"
	"github.com/riffle/riffle/internal/wire"
)

// eventClock keeps a lane's watermark, which never retreats within an epoch.
type eventClock struct {
	wire.Clock
	watermark record.Instant
	// ahead and later are as in a commit.
	ahead record.Instant
	later []wire.LaterClock
	// missed stands for the latest time of a record that the deployment before has read, once a first record has cleared Cut. Otherwise it is 0.
	missed record.Instant

	job         *Job
	lane        int
	delay, idle time.Duration
	// narrow and wide are the job's reaches.
	narrow, wide time.Duration
	// chained is set if the lane reads another job's windows.
	chained bool
	// backfills is set if it reads files, whose times move no watermark.
	backfills bool

	// reached is the highest time that the sender of the message at hand has shown, and ceiling the
	// highest watermark that the other senders allow.
	reached, ceiling record.Instant
	// seen is the server's time as the lane last knew it, and lastIdle as it was at the last advanceIdle.
	// Before the first, no heartbeat is known to be new.
	seen, lastIdle record.Instant
	idlePace
}

// newEventClock goes by the lane's input or, where a lane carries several, by the most patient.
func newEventClock(job *Job, last *wire.Commit) eventClock {
	c := eventClock{Clock: last.Lane.Clock, watermark: last.Watermark, ahead: last.Ahead, later: last.Lane.Later, job: job, lane: last.Task.Index,
		reached: record.Latest, ceiling: record.Latest, seen: last.Lane.ReadUntil, lastIdle: record.Latest}
	c.unshare()
	if !c.Fed {
		c.High, c.Newest = record.Earliest, record.Earliest
	}
	c.paceAlone()
	c.narrow, c.wide = reaches(job)
	c.chained, c.backfills = readsWindows(job, c.lane), job.FilesAt != 0 && c.lane < job.Lanes
	for i, in := range job.Graph.Inputs {
		if c.lane < job.Lanes || job.Sources[c.lane-job.Lanes].Input == i {
			c.delay, c.idle = max(c.delay, in.Live.Delay), max(c.idle, in.Live.Idle)
		}
	}
	return c
}

// unshare lets c change apart from whatever it was copied from.
func (c *eventClock) unshare() {
	c.Leaps, c.Strays, c.Senders = slices.Clone(c.Leaps), slices.Clone(c.Strays), slices.Clone(c.Senders)
}

// save returns a copy that does not change with c.
func (c *eventClock) save() wire.Clock {
	saved := c.Clock
	c.unshare()
	if !c.Fed {
		saved.High, saved.Newest = 0, 0
	}
	return saved
}

func (c *eventClock) restart(epoch wire.Epoch) {
	next := wire.LaterClock{Watermark: record.Earliest}
	if len(c.later) > 0 && c.later[0].Epoch == epoch {
		next, c.later = c.later[0], c.later[1:]
	}
	next.Clock.Senders, next.Clock.Crowded, next.Clock.Unreported = c.Senders, c.Crowded, c.Unreported
	c.Clock, c.watermark = next.Clock, next.Watermark
	c.unshare()
	if !c.Fed {
		c.High, c.Newest = record.Earliest, record.Earliest
	}
	c.paceAlone()
	c.ahead, c.missed = 0, 0
	for i := range c.Senders {
		c.Senders[i].Watermark = record.Earliest
	}
}

// advance takes the time of a record. One that the server gave it needs no confirming, nor does
// another job's window, unless a marker has emitted it before its time.
func (c *eventClock) advance(t, stored record.Instant) {
	if c.backfills {
		c.notePast(t)
		return
	}
	if c.Cut != 0 {
		c.missed, c.Cut = min(t, c.Cut), 0
	}
	passed, certain := time.Duration(max(stored-c.Heard, 0)), t == stored || c.chained && t < stored
	c.Fed, c.Heard = true, stored
	if t > c.Newest && !certain && c.isLeap(t, passed) {
		c.hold(t)
		return
	}
	if len(c.Leaps) > 0 {
		c.refute()
	}
	c.accept(t)
	c.credit(t)
}

// advanceBy takes the times of a record that has been applied in env. Where it has both its own and new ones, the earlier count.
func (c *eventClock) advanceBy(env *ops.Env, source *dataflow.EventTime, stored record.Instant) {
	own := record.Latest
	if source.Moves && !env.Slots[source.Slot].IsNull() {
		own = env.Slots[source.Slot].Instant()
	}
	if !env.Retimed.Any {
		if own != record.Latest && (source.Required || !source.Replaced) {
			c.advance(own, stored)
		}
		return
	}
	if env.Retimed.Last > own {
		c.ahead = max(c.ahead, env.Retimed.Last)
	}
	first, last := min(env.Retimed.First, own), min(env.Retimed.Last, own)
	for _, t := range slices.Compact([]record.Instant{first, last}) {
		if len(c.Leaps) > 0 {
			c.judgeFirst(record.TimeOf(t))
		}
		c.advance(t, stored)
	}
}

// advanceAll takes the times of some rows, as if none were late. It returns one watermark by which each
// is late that would be by its own: the last that any is behind. No window times a row before its record.
func (c *eventClock) advanceAll(rows *vec.Rows, source *dataflow.EventTime, stored record.Instant) record.Instant {
	strictest := record.Earliest
	for i := range rows.Len {
		row := rows.Row(i)
		watermark := c.watermarkFor(row, source.Slot)
		if !source.Moves || row[source.Slot].IsNull() {
			continue
		}
		t := row[source.Slot].Instant()
		if t < watermark {
			strictest = watermark
		}
		c.advance(t, stored)
	}
	return strictest
}

// accept moves event time on. Capping it keeps a fast clock from making others late.
func (c *eventClock) accept(t record.Instant) {
	if !c.unproven() {
		c.learn(t)
	}
	c.Records = min(c.Records+1, warmUpRecords)
	c.High, c.Newest = max(c.High, min(t, c.Heard)), max(c.Newest, t)
}

// credit takes the time of a record of the message at hand. The leaps that it confirms may be other
// senders', and do not show how far its own has come.
func (c *eventClock) credit(t record.Instant) {
	c.reached = max(c.reached, min(t, c.High))
	c.raise()
}

// raise moves the watermark as far as event time has come, and the senders allow.
func (c *eventClock) raise() {
	c.watermark = max(c.watermark, min(before(min(c.High, c.reached), c.delay), c.ceiling))
}

// learn takes a record into the lane's usual step.
func (c *eventClock) learn(t record.Instant) {
	var step time.Duration
	if t > c.Newest {
		// One long step must not teach the lane to expect another.
		step = time.Duration(min(t, after(c.Newest, min(c.reach(), maxStep))) - c.Newest)
	}
	if c.Records < usualSteps {
		c.Step += (step - c.Step) / time.Duration(max(c.Records, 1))
	} else {
		c.Step += (step - c.Step) / usualSteps
	}
}

// catchUp lets the watermark go as far as the senders allow, between messages.
func (c *eventClock) catchUp() {
	c.reached, c.ceiling = record.Latest, c.allowed(nil)
	c.raise()
}

func before(t record.Instant, d time.Duration) record.Instant {
	return max(t, record.Earliest+record.Instant(d)) - record.Instant(d)
}

func after(t record.Instant, d time.Duration) record.Instant {
	return min(t, record.Latest-record.Instant(d)) + record.Instant(d)
}

// hear notes a message of live records, and reports whether that ends the lane's idleness.
func (c *eventClock) hear(m *Message) (wasIdle bool) {
	c.Heard, c.Unstreamed = m.Stored, c.Unstreamed || !m.Foreign && !c.backfills
	if c.Fed {
		wasIdle, c.Idle = c.Idle, false
	}
	return wasIdle
}

// advanceIdle moves a lane that has no backlog on, and reports whether others should learn of it.
// It may be tried on a copy of the clock.
func (c *eventClock) advanceIdle(epoch wire.Epoch, now record.Instant, silence time.Duration, commits *LastCommits) bool {
	idle, watermark := c.Idle, c.watermark
	c.unshare()
	c.reconnect(before(now, silence))
	news := c.expire(now)
	c.catchUp()
	// Only the time for which every sender has vouched counts as silence.
	sent := c.sentUntil(now)
	if sent < now {
		silence = min(silence, time.Duration(max(sent-c.Heard, 0)))
	}
	news = c.judgeIdle(epoch, sent, silence, commits) || news
	c.Idle = !c.waits() && (c.Idle || !c.Fed || silence >= c.idle)
	if c.Idle {
		c.notePeers(epoch, commits)
		c.paceUntil(sent)
		target, led := c.leader(epoch, commits)
		if !led && c.Fed && silence >= c.idle {
			target, led = c.pace(epoch, sent, now, commits), true
		} else if !led && !c.Fed && c.Past != 0 {
			target, led = c.follows(c.pacePast(sent, silence)), true
		}
		if led && c.job.Graph.Matters(c.watermark, target) {
			c.watermark = target
		}
	}
	c.lastIdle = now
	return news || c.Idle != idle || c.job.Graph.Matters(watermark, c.watermark)
}

// peers ranges over the other lanes that have had a record in an epoch.
func (c *eventClock) peers(epoch wire.Epoch, commits *LastCommits) iter.Seq[*wire.Clock] {
	return func(yield func(*wire.Clock) bool) {
		for lane := range c.job.Width(0) {
			peer := commits.Last(wire.Task{Index: lane})
			if lane != c.lane && peer.Epoch == epoch && peer.Lane.Clock.Fed && !yield(&peer.Lane.Clock) {
				return
			}
		}
	}
}

// leader returns the watermark that an idle lane follows: the lowest of the lanes that are not
// idle. With none of those, a lane that was never fed follows the lowest of those that were.
func (c *eventClock) leader(epoch wire.Epoch, commits *LastCommits) (target record.Instant, led bool) {
	active, fed := record.Latest, record.Latest
	for lane := range c.job.Width(0) {
		switch peer := commits.Last(wire.Task{Index: lane}); {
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
		return c.follows(fed), fed != record.Latest
	}
	return c.follows(active), active != record.Latest
}

// pace returns the watermark as if event time had kept up with the clock since the last record.
// It stops once all that is due for the records has come, so that a quiet job is quiet. Where the
// senders have vouched only until sent, a lane that has had records since may be ahead of theirs.
func (c *eventClock) pace(epoch wire.Epoch, sent, now record.Instant, commits *LastCommits) record.Instant {
	clocks, high, newest := append(slices.Collect(c.peers(epoch, commits)), &c.Clock), record.Earliest, commits.ahead(epoch)
	for _, clock := range clocks {
		if vouched := sent == now || clock.Heard <= sent; vouched && clock.High != record.Earliest {
			high = max(high, clock.High+max(sent-clock.Heard, 0))
		}
	}
	for _, clock := range clocks {
		newest = max(newest, horizon(clock, high))
	}
	return min(before(high, c.delay), c.job.Graph.LastDue(newest))
}

// notePast takes the time of a record of a file. One that has yet to come says nothing of where event time is.
func (c *eventClock) notePast(t record.Instant) {
	if t <= c.job.FilesAt && (c.Past == 0 || t > c.Past) {
		c.Past = t
	}
}

// pacePast is pace for a job whose state has records, and whose lanes have had none.
func (c *eventClock) pacePast(sent record.Instant, silence time.Duration) record.Instant {
	high := c.Past
	if silence >= c.idle {
		high = max(high, min(high+sent-c.Heard, sent))
	}
	return min(before(high, c.delay), c.job.Graph.LastDue(c.Past))
}

// splits tells readers what the lane's first record says of the deployment before.
func (c *eventClock) splits(epoch wire.Epoch) []wire.Split {
	if c.missed == 0 {
		return nil
	}
	split := wire.NewSplit(epoch)
	split.Missed = c.missed
	return []wire.Split{*split}
}
