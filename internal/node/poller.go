package node

import "time"

const (
	// awakeFor is how long after any sign of work a task looks at the server often.
	awakeFor = 3 * time.Second
	// asleepEvery is how often it looks after that. Messages wake it at once, so this only bounds
	// how long a consumer that was lost in a quiet spell stays unnoticed.
	asleepEvery = 5 * time.Second
	// sharedFor is how long the tasks of a job share the server's answer about a stream.
	sharedFor = 250 * time.Millisecond
)

// poller tells a task when to look at the server. Call Next after each value from C.
type poller struct {
	*time.Timer
	every  time.Duration
	woken  time.Time
	asleep bool
}

func newPoller(every time.Duration) *poller {
	return &poller{Timer: time.NewTimer(every), every: every, woken: time.Now()}
}

// Wake notes a sign of work.
func (p *poller) Wake() {
	p.woken = time.Now()
	if p.asleep {
		p.Next()
	}
}

// Next sets the timer. Tasks that are asleep all look at the same moments, and so share the answers.
func (p *poller) Next() {
	now := time.Now()
	p.asleep = now.Sub(p.woken) > awakeFor
	if p.asleep {
		p.Reset(now.Truncate(asleepEvery).Add(asleepEvery).Sub(now))
	} else {
		p.Reset(p.every)
	}
}
