package driver

import "time"

const (
	// checkEvery is how often a lane that has work asks whether it has a backlog.
	checkEvery = 500 * time.Millisecond
	// awakeFor is how long after any sign of work a task looks at the server often.
	awakeFor = 3 * time.Second
	// asleepEvery is how often it looks after that. Messages wake it at once, so this only bounds
	// how long a consumer that was lost in a quiet spell stays unnoticed.
	asleepEvery = 5 * time.Second
	// sharedFor is how long the tasks of a job share the server's answer about a stream.
	sharedFor = 250 * time.Millisecond
)

// poller tells a task when to look at the server. Call reschedule after each look.
type poller struct {
	clock      Clock
	every      time.Duration
	woken, due time.Time
	asleep     bool
}

func newPoller(clock Clock, every time.Duration) *poller {
	now := clock.Now()
	return &poller{clock: clock, every: every, woken: now, due: now.Add(every)}
}

func (p *poller) isDue() bool { return !p.clock.Now().Before(p.due) }

// wake notes a sign of work.
func (p *poller) wake() {
	p.woken = p.clock.Now()
	if p.asleep {
		p.reschedule()
	}
}

// reschedule has all tasks that are asleep look at the same moments, so that they share the answers.
func (p *poller) reschedule() {
	now, wait := p.clock.Now(), p.every
	p.asleep = now.Sub(p.woken) > awakeFor
	if p.asleep {
		// A truncated time has no monotonic reading, so it must not be the deadline itself.
		wait = now.Truncate(asleepEvery).Add(asleepEvery).Sub(now)
	}
	p.due = now.Add(wait)
}
