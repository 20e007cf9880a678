package broker

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
)

// ErrAway says that the server is down, frozen or cut off.
var ErrAway = errors.New("the server is away")

// A server is away after so many checks in a row that have heard nothing from it. Counting checks
// rather than time keeps a stall of this process from being blamed on the server.
const (
	checkEvery   = 250 * time.Millisecond
	silentChecks = 8
)

// pinger keeps one ping in flight at most, since one can block for as long as the library tries to reconnect.
type pinger struct {
	mu sync.Mutex
	// flight is nil while there is none.
	flight *ping
	// away is set from when Ping finds that until it gets an answer. back is when it did, or the connection was made again.
	away atomic.Bool
	back atomic.Pointer[time.Time]
}

type ping struct {
	done     chan struct{}
	answered bool
}

// ping returns the one that is in flight, or sends one. It ends by itself.
func (c *Conn) ping() *ping {
	c.pinger.mu.Lock()
	defer c.pinger.mu.Unlock()
	if c.pinger.flight == nil {
		p := &ping{done: make(chan struct{})}
		c.pinger.flight = p
		go func() {
			p.answered = c.nc.IsConnected() && c.nc.FlushTimeout(requestTimeout) == nil
			c.pinger.mu.Lock()
			defer c.pinger.mu.Unlock()
			c.pinger.flight = nil
			close(p.done)
		}()
	}
	return c.pinger.flight
}

// Ping returns nil as soon as the server shows any sign of life, and ErrAway after two seconds with none.
// It asks nothing of JetStream, and any message that arrives counts, so a busy server is not away.
func (c *Conn) Ping(ctx context.Context) error {
	err := c.awaitSign(ctx)
	if errors.Is(err, ErrAway) {
		c.pinger.away.Store(true)
	} else if err == nil && c.pinger.away.Swap(false) {
		c.pinger.back.Store(new(time.Now()))
	}
	return err
}

// BackFor returns how long ago the last outage ended, as far as Ping or a reconnect has shown one.
func (c *Conn) BackFor() time.Duration {
	if back := c.pinger.back.Load(); back != nil {
		return time.Since(*back)
	}
	return math.MaxInt64
}

func (c *Conn) awaitSign(ctx context.Context) error {
	// The library's Stats waits for a lock that it holds while it tries to reconnect.
	received := atomic.LoadUint64(&c.nc.InMsgs)
	for range silentChecks {
		p, check := c.ping(), time.After(checkEvery)
		for done := p.done; check != nil; {
			select {
			case <-done:
				if p.answered {
					return nil
				}
				done = nil
			case <-check:
				check = nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		if atomic.LoadUint64(&c.nc.InMsgs) != received {
			return nil
		}
	}
	return ErrAway
}

// UnlessAway calls work, and ends its context if Ping finds the server away meanwhile. It then returns ErrAway,
// as it does if work fails for a broken connection. Work that is merely slow goes on.
func (c *Conn) UnlessAway(ctx context.Context, work func(context.Context) error) error {
	if c.pinger.away.Load() {
		if err := c.Ping(ctx); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for Sleep(ctx, checkEvery) == nil {
			if err := c.Ping(ctx); err != nil {
				cancel(err)
			}
		}
	})
	err := work(ctx)
	cancel(nil)
	watcher.Wait()
	if err != nil && errors.Is(context.Cause(ctx), ErrAway) {
		return ErrAway
	}
	return Explain(err)
}
