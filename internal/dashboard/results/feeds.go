package results

import (
	"context"
	"sync"
	"time"

	"github.com/riffle/riffle/internal/broker"
)

const (
	// A feed ends once nobody has asked for it for idleFor, or to keep their number to maxFeeds.
	idleFor  = 30 * time.Second
	maxFeeds = 48
	// firstWait is how long a request waits for a new feed to have something to show.
	firstWait = time.Second
	retryWait = time.Second
)

// feed is something that one goroutine reads from NATS for all who look at it.
type feed[S any] struct {
	mu sync.Mutex
	// state is nil until there is something to show, and err is why the last reading has failed.
	state *S
	err   error
	// tried is closed once there is either.
	tried chan struct{}
	once  sync.Once
}

func (f *feed[S]) publish(state *S) {
	f.change(func() { f.state, f.err = state, nil })
	f.once.Do(func() { close(f.tried) })
}

func (f *feed[S]) fail(err error) {
	f.change(func() { f.err = err })
	f.once.Do(func() { close(f.tried) })
}

func (f *feed[S]) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// show returns what view makes of a feed's state, or nil if it has none yet.
func show[S, V any](ctx context.Context, f *feed[S], view func(*S) *V) (*V, error) {
	select {
	case <-f.tried:
	case <-ctx.Done():
	case <-time.After(firstWait):
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil || f.state == nil {
		return nil, f.err
	}
	return view(f.state), nil
}

// feeds owns the goroutines of all feeds.
type feeds struct {
	mu      sync.Mutex
	running map[string]*running
	closed  bool
	readers sync.WaitGroup
}

type running struct {
	// feed is a *feed[S] of the type that its key is always asked for with.
	feed  interface{ fail(error) }
	stop  context.CancelFunc
	idle  *time.Timer
	asked time.Time
}

// open returns the feed with a key. If there is none it starts one, which calls read until that succeeds.
func open[S any](all *feeds, key string, read func(context.Context, *feed[S]) error) *feed[S] {
	all.mu.Lock()
	defer all.mu.Unlock()
	if r := all.running[key]; r != nil {
		r.asked = time.Now()
		r.idle.Reset(idleFor)
		return r.feed.(*feed[S])
	}
	f := &feed[S]{tried: make(chan struct{})}
	if all.closed {
		f.fail(context.Canceled)
		return f
	}
	all.makeRoom()
	ctx, stop := context.WithCancel(context.Background())
	r := &running{feed: f, stop: stop, asked: time.Now()}
	r.idle = time.AfterFunc(idleFor, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		// It may have been asked for while this waited for the lock.
		if all.running[key] == r && time.Since(r.asked) >= idleFor {
			all.end(key)
		}
	})
	all.running[key] = r
	all.readers.Go(func() {
		for err := read(ctx, f); err != nil; err = read(ctx, f) {
			f.fail(broker.Explain(err))
			if broker.Sleep(ctx, retryWait) != nil {
				return
			}
		}
	})
	return f
}

func (all *feeds) makeRoom() {
	if len(all.running) < maxFeeds {
		return
	}
	var oldest string
	for key, r := range all.running {
		if oldest == "" || r.asked.Before(all.running[oldest].asked) {
			oldest = key
		}
	}
	all.end(oldest)
}

func (all *feeds) end(key string) {
	r := all.running[key]
	r.idle.Stop()
	r.stop()
	delete(all.running, key)
}

func (all *feeds) close() {
	all.mu.Lock()
	all.closed = true
	for key := range all.running {
		all.end(key)
	}
	all.mu.Unlock()
	all.readers.Wait()
}
