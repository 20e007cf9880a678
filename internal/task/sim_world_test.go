package task_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"time"

	"github.com/riffle/riffle/internal/driver"
	"github.com/riffle/riffle/internal/record"
)

// dawn is when every simulation and story begins: 2026-03-01T10:00:00Z.
const dawn = record.Instant(1772359200 * time.Second)

const (
	tomorrow = 24 * time.Hour
	forever  = 1000 * tomorrow
)

var (
	errStopped = errors.New("the actor was stopped")
	errFault   = errors.New("a fault of the simulation")
)

// world runs actors one at a time on a virtual clock, in an order that its seed fixes.
type world struct {
	*rand.Rand
	now     record.Instant
	actors  []*actor
	running *actor
	// stirred is set when something has happened that an actor may wait for.
	stirred bool
	// latency is the longest that a message travels, unless it stalls.
	latency time.Duration
	// faultRate is the chance of each kind of fault at each request.
	faultRate float64
	// happened counts what the run has exercised.
	happened map[string]int
	// broken is the first promise that was not kept.
	broken error
	trace  func(format string, args ...any)
}

// actor is a coroutine. Others run only while it waits.
type actor struct {
	*world
	name  string
	wake  record.Instant
	ready func() bool
	// onClock is set while it waits for a time of day, and not for some time to pass.
	onClock bool
	// stopped makes all of its waits fail, as if its process had been killed.
	stopped bool
	// ctx ends when it is stopped.
	ctx    context.Context
	cancel context.CancelFunc
	// owner is set if it runs a task.
	owner  bool
	resume func() (struct{}, bool)
	yield  func(struct{}) bool
}

func (w *world) chance(p float64) bool { return w.Float64() < p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.Int64N(int64(d) + 1)) }

func (w *world) after(d time.Duration) record.Instant { return w.now + record.Instant(d) }

func (w *world) since(t record.Instant) time.Duration { return time.Duration(w.now - t) }

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) failf(format string, args ...any) {
	if w.broken == nil {
		w.broken = fmt.Errorf("after %s: %w", w.since(dawn), fmt.Errorf(format, args...))
	}
}

// fault reports whether one of the given kind strikes now.
func (w *world) fault(kind string) bool {
	strikes := w.chance(w.faultRate)
	if strikes {
		w.happened[kind]++
	}
	return strikes
}

func (w *world) spawn(name string, run func(*actor)) *actor {
	a := &actor{world: w, name: name, wake: w.now}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil {
				w.failf("%s panicked: %v\n%s", name, cause, debug.Stack())
			}
		}()
		a.yield = yield
		run(a)
	})
	w.actors = append(w.actors, a)
	return a
}

// runUntil lets the actors run until done says so, a promise is broken, or the time is up.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	for end := w.after(limit); w.broken == nil && !done(); {
		next := w.actors[0]
		for _, a := range w.actors {
			if w.stirred && a.ready != nil && a.ready() {
				a.wake, a.ready = min(a.wake, w.after(w.upTo(time.Millisecond))), nil
			}
			if a.wake < next.wake {
				next = a
			}
		}
		w.stirred = false
		if next.wake > end {
			w.now = end
			return false
		}
		w.now, next.ready = max(w.now, next.wake), nil
		w.running = next
		if _, alive := next.resume(); !alive {
			w.actors = slices.DeleteFunc(w.actors, func(a *actor) bool { return a == next })
		}
	}
	return true
}

func (w *world) runFor(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// skip moves the clock on while nothing happens.
func (w *world) skip(d time.Duration) {
	w.now = w.after(d)
	for _, a := range w.actors {
		if !a.onClock {
			a.wake += record.Instant(d)
		}
	}
}

// close ends all actors.
func (w *world) close() {
	for ; len(w.actors) > 0; w.actors = w.actors[1:] {
		w.running = w.actors[0]
		w.running.stop()
		w.running.resume()
	}
}

// Now makes the world a driver.Clock.
func (w *world) Now() time.Time { return time.Unix(0, int64(w.now)) }

// Wait suspends the actor that is running.
func (w *world) Wait(_ context.Context, deadline time.Time, signals driver.Signals) error {
	a, until := w.running, record.Instant(deadline.UnixNano())
	if deadline.IsZero() {
		until = w.after(forever)
		if a.owner && signals[0] != nil {
			w.happened["a wait for the quota"]++
		}
	}
	a.onClock = true
	defer func() { a.onClock = false }()
	return a.wait(until, func() bool { return slices.ContainsFunc(signals[:], hasCome) })
}

func hasCome(s driver.Signal) bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}

func (a *actor) stop() {
	a.stopped, a.wake = true, a.now
	a.cancel()
}

// wait returns at the given time, or soon after ready, which may be nil, says so.
func (a *actor) wait(until record.Instant, ready func() bool) error {
	if !a.stopped {
		a.wake, a.ready = until, ready
		if ready != nil && ready() {
			a.wake, a.ready = a.after(a.upTo(100*time.Microsecond)), nil
		}
		a.yield(struct{}{})
	}
	if a.stopped {
		return errStopped
	}
	return nil
}

func (a *actor) sleep(d time.Duration) error { return a.wait(a.after(d), nil) }

// travel is one way to or from the server. The process may be suspended meanwhile.
func (a *actor) travel() error {
	if a.fault("a stall") {
		return a.sleep(a.upTo(pick(a.world, time.Second, 4*time.Second, 15*time.Second)))
	}
	return a.sleep(a.upTo(a.latency))
}

// ask has the server answer a question.
func (a *actor) ask(answer func() error) error {
	if err := a.travel(); err != nil {
		return err
	}
	if a.fault("a refused request") {
		return errFault
	}
	if err := answer(); err != nil {
		return err
	}
	return a.travel()
}

// write has the server change something. After an error that may have happened, or happen yet.
func (a *actor) write(change func() error) error {
	if !a.stopped && a.fault("a write that lands after its time-out") {
		a.spawn("a slow write of "+a.name, func(slow *actor) {
			if slow.sleep(slow.upTo(pick(a.world, 50*time.Millisecond, 5*time.Second))) == nil {
				_ = change() // nobody waits for the answer
			}
		})
		return errFault
	}
	err := a.ask(change)
	// Others may wait for what the actor makes of the answer.
	a.stirred = true
	if err == nil && a.fault("a lost ack") {
		return errFault
	}
	return err
}
