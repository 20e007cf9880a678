package dashboard

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
	"github.com/riffle/riffle/internal/status"
)

const (
	freshFor = 500 * time.Millisecond
	// lookTimeout is within the ten seconds that Prometheus waits by default.
	lookTimeout = 8 * time.Second
	// promptWithin lets the page tell a process that is paused from a look that is slow.
	promptWithin = time.Second
	// followsWithin is the longest pause between two looks for the earlier to stand in while the later goes on.
	followsWithin = 3 * time.Second
)

var errAway = errors.New("the NATS server is away")

// look is all jobs at one time.
type look struct {
	at   time.Time
	conn *broker.Conn
	jobs []*status.Job
	err  error
}

func (l *look) job(name string) *status.Job {
	if i := slices.IndexFunc(l.jobs, func(j *status.Job) bool { return j.Name == name }); i >= 0 {
		return l.jobs[i]
	}
	return nil
}

// looker shares looks among all requests, so none of them can cancel one.
type looker struct {
	mu       sync.Mutex
	conn     *broker.Conn
	observer *status.Observer
	last     look
	// looking is closed once last is fresh. It is nil unless a look goes on.
	looking chan struct{}
	// stop is nil until there is a server. It ends ctx, and any look.
	ctx  context.Context
	stop context.CancelFunc
}

// Observe gives the site its server.
func (l *looker) Observe(conn *broker.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conn, l.observer = conn, status.NewObserver(conn)
	l.ctx, l.stop = context.WithCancel(context.Background())
}

func (l *looker) look() look { return l.lookUntil(nil) }

// promptLook returns the look before one that is slow, or the zero look if that is long past.
func (l *looker) promptLook() look { return l.lookUntil(time.After(promptWithin)) }

func (l *looker) lookUntil(impatient <-chan time.Time) look {
	if looking := l.begin(); looking != nil {
		select {
		case <-looking:
		case <-impatient:
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last
}

// begin returns nil if the last look is fresh.
func (l *looker) begin() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch age := time.Since(l.last.at); {
	case l.conn == nil:
		l.last = look{at: time.Now(), err: errAway}
	case l.looking == nil && (age >= freshFor || l.last.conn == nil):
		if age > followsWithin {
			l.last = look{}
		}
		l.looking = make(chan struct{})
		go l.lookAnew()
	}
	return l.looking
}

func (l *looker) lookAnew() {
	ctx, cancel := context.WithTimeout(l.ctx, lookTimeout)
	defer cancel()
	now := look{conn: l.conn}
	now.err = l.conn.UnlessAway(ctx, func(ctx context.Context) (err error) {
		now.jobs, err = l.observer.All(ctx)
		return err
	})
	if errors.Is(now.err, broker.ErrAway) {
		now.jobs, now.err = nil, errAway
	}
	now.at = time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.looking)
	l.last, l.looking = now, nil
}

func (l *looker) close() {
	l.mu.Lock()
	stop, looking := l.stop, l.looking
	l.mu.Unlock()
	if stop != nil {
		stop()
	}
	if looking != nil {
		<-looking
	}
}
